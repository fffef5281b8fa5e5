"""How a question is put to the answerer. A small model answers from what stands next to it."""

import re
from collections.abc import Sequence

from memreattn.types import DOCUMENT, Hit, speaker_label, spell_day

DONT_KNOW = "I don't know."

_PLAINLY = "Question: {question}"
_WITH_NEWS = 'Latest news from me: "{text}" So, as of now: {question}'
# Without its day here, "when" is answered with today's date. Without the second way out, a few words are made up.
_WITH_THE_BEST = """\
Closest to the question:
On {day}, {speaker} said: "{text}"

Question: {question}
Answer in a few words, or say "{dont_know}\""""

_ASKS_FOR_A_FACT = re.compile(
    r"\W*(?:(?:at|by|for|from|in|on|to|with) )?"
    r"(?:what|when|where|which|whom?|whose|how (?:far|long|many|much|often|old))\b",
    re.IGNORECASE,
)
_LIKELY_UPDATE = 0.5
_NEAR_THE_BEST, _CLEAR_OF_THE_REST = 3.0, 1.5


def put_question(question: str, hits: Sequence[Hit]) -> str:
    """The end of a prompt: the question, after a fact's update or, if it asks a chat for a fact, after the best hit."""
    if news := _news(hits):
        return _WITH_NEWS.format(text=_one_line(news), question=question)
    found = (hit for hit in hits if hit.signals or not hit.pinned)  # Not those that are there only for their pin.
    best = max(found, key=lambda hit: hit.score, default=None)
    if not (best and best.time and best.role != DOCUMENT and _ASKS_FOR_A_FACT.match(question)):
        return _PLAINLY.format(question=question)
    return _WITH_THE_BEST.format(
        day=spell_day(best.time),
        speaker=speaker_label(best).removesuffix(": "),
        text=_one_line(best),
        question=question,
        dont_know=DONT_KNOW,
    )


def _one_line(hit: Hit) -> str:
    return " ".join(hit.text.split())


def _news(hits: Sequence[Hit]) -> Hit | None:
    """The likely update of a fact. A small model gives the version that echoes the question, unless this is beside it.

    That is the one which the cue points at or, failing that, the second of two hits that stand out together. It is no
    news if the user said something later that matches better.
    """
    own = sorted((hit for hit in hits if hit.role == "user" and "update" in hit.signals), key=lambda hit: -hit.score)
    likely = [hit for hit in own if hit.signals["update"] >= _LIKELY_UPDATE]
    if not likely and len(own) > 1 and own[0].name == own[1].name:
        is_near = own[0].score - own[1].score <= _NEAR_THE_BEST
        is_clear = all(own[1].score - hit.score >= _CLEAR_OF_THE_REST for hit in own[2:])
        likely = own[1:2] if is_near and is_clear else []
    update = max(likely, key=lambda hit: hit.signals["update"], default=None)
    return update if update and all(hit.position < update.position for hit in own[: own.index(update)]) else None
