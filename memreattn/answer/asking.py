"""How a question is put to the answerer. A small model answers from what stands next to it."""

import re
from collections.abc import Sequence

from memreattn.answer.packing import SHORT_REPLY_CHARACTERS
from memreattn.types import DOCUMENT, Hit, speaker_label, spell_day

_PLAINLY = "Question: {question}"
_WITH_NEWS = 'Latest news from me: "{text}" So, as of now: {question}'
# Without the day here, "when" is answered with today's date.
_WITH_THE_CLOSEST = """\
Closest to the question:
{lines}

Question: {question}
Answer in a few words if you can."""
_LINE = 'On {day}, {speaker} said: "{text}"'

_OPENS_AS_FOR_A_FACT = re.compile(
    r"\W*(?:(?:at|by|for|from|in|on|to|with) )?"
    r"(?:what(?! are| were)|when|where|which|whom?|whose|how (?:far|long|many|much|often|old))\b",
    re.IGNORECASE,
)
_CALLS_FOR_MORE = re.compile(
    r"\b(?:about|discuss\w*|happened|how (?:do|to)|should|why)\b|\w{4}[.!?]\s+\w", re.IGNORECASE
)
_NO_DOUBLE_QUOTES = str.maketrans('"“”', "'''")

_AS_CLOSE, _MOST_TO_REPEAT, _LONGEST_TO_REPEAT = 1.5, 3, 1000
_POSSIBLE_UPDATE, _LIKELY_UPDATE = 0.3, 0.5
_NEAR_THE_BEST, _CLEAR_OF_THE_REST = 3.0, 1.5


def put_question(question: str, hits: Sequence[Hit]) -> str:
    """The end of a prompt: the question, after a fact's update or, if it asks a chat for a fact, the closest hits."""
    if news := _news(hits):
        return _WITH_NEWS.format(text=_quotable(news.text), question=question)
    asks_for_a_fact = _OPENS_AS_FOR_A_FACT.match(question) and not _CALLS_FOR_MORE.search(question)
    may_be_outdated = any(hit.signals.get("update", 0) >= _POSSIBLE_UPDATE for hit in hits)
    lines = [_line(hit) for hit in _closest(hits)]
    if asks_for_a_fact and not may_be_outdated and lines and all(lines):
        return _WITH_THE_CLOSEST.format(lines="\n".join(lines), question=question)
    return _PLAINLY.format(question=question)


def _closest(hits: Sequence[Hit]) -> list[Hit]:
    """The best hit and its close rivals, one of which may be newer. A short one brings its question or reply."""
    # A pinned hit with no signals is there for its pin alone.
    found = sorted((hit for hit in hits if hit.signals or not hit.pinned), key=lambda hit: -hit.score)
    close = {hit.position for hit in found[:_MOST_TO_REPEAT] if found[0].score - hit.score <= _AS_CLOSE}
    short = close & {hit.position for hit in hits if len(hit.text) <= SHORT_REPLY_CHARACTERS}
    exchanges = [{hit.position, hit.position + 1} for hit in hits if hit.text.endswith(("?", "？"))]
    repeated = close.union(*(exchange for exchange in exchanges if exchange & short))
    return [hit for hit in hits if hit.position in repeated]


def _line(hit: Hit) -> str:
    """Empty for what no one said on a known day, or is too long to say again."""
    if hit.role == DOCUMENT or not hit.time or len(hit.text) > _LONGEST_TO_REPEAT:
        return ""
    speaker = speaker_label(hit).removesuffix(": ")
    return _LINE.format(day=spell_day(hit.time), speaker=_quotable(speaker), text=_quotable(hit.text))


def _quotable(text: str) -> str:
    """It can end neither its line nor its quotation."""
    return " ".join(text.translate(_NO_DOUBLE_QUOTES).split())


def _news(hits: Sequence[Hit]) -> Hit | None:
    """The likely update of a fact. A small model gives the version that echoes the question, unless this is beside it.

    That is the one which the cue points at or, failing that, the second of two hits that stand out together. It is no
    news if the user said something later that matches better.
    """
    own = [hit for hit in hits if hit.role == "user" and "update" in hit.signals and not hit.pinned]
    own.sort(key=lambda hit: -hit.score)
    likely = [hit for hit in own if hit.signals["update"] >= _LIKELY_UPDATE]
    if not likely and len(own) > 1 and own[0].name == own[1].name:
        is_near = own[0].score - own[1].score <= _NEAR_THE_BEST
        is_clear = all(own[1].score - hit.score >= _CLEAR_OF_THE_REST for hit in own[2:])
        likely = own[1:2] if is_near and is_clear else []
    update = max(likely, key=lambda hit: hit.signals["update"], default=None)
    return update if update and all(hit.position < update.position for hit in own[: own.index(update)]) else None
