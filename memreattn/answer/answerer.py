"""The prompts from which answers are written."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from memreattn.answer.backend import open_backend
from memreattn.answer.packing import pack
from memreattn.models.tokenizer import Turn
from memreattn.settings import Settings
from memreattn.types import DOCUMENT, Context, Hit, Message, spell_day

DONT_KNOW = "I don't know."

_ANSWER = """\
Here are excerpts from {origin}, oldest first:

{context}

Today is {today}. Facts change over time, so the most recent excerpt on a subject is the current one. \
Answer briefly from the excerpts, or say "{dont_know}" if none is about it.

{lead_in} {question}"""
_WITH_NEWS = 'Latest news from me: "{news}" So, as of now:'
_LIKELY_UPDATE = 0.5
_NEAR_THE_BEST, _CLEAR_OF_THE_REST = 3.0, 1.5

_CHAT = "You are a helpful assistant with a long-term memory. Today is {today}."
_MEMORIES = " Use these excerpts from earlier conversations where they help. Later ones are more current.\n\n{context}"
_HISTORY_TOKENS = 1000


def declines(answer: str) -> bool:
    """Whether an answer is the one that the prompt asks for when the evidence falls short."""
    return DONT_KNOW.rstrip(".").lower() in answer.lower().replace("’", "'")


class Answerer:
    def __init__(self, settings: Settings) -> None:
        self._backend, self._answer_tokens = open_backend(settings), settings.answer_tokens

    def pack(self, hits: Sequence[Hit], max_tokens: int) -> Context:
        """`hits`, best first, within a budget of this answerer's tokens."""
        return pack(hits, max_tokens, self._backend.count)

    def answer(self, question: str, context: Context, now: datetime, history: Sequence[Message] = ()) -> Iterator[str]:
        """From the evidence alone. With none, no model is asked, as it could only make something up."""
        if not context and not history:
            return iter([DONT_KNOW])
        origin = "documents" if all(hit.role == DOCUMENT for hit in context.hits) else "memory"
        news = _news(context.hits)
        request = _ANSWER.format(
            origin=origin,
            context=context,
            today=spell_day(now),
            dont_know=DONT_KNOW,
            lead_in=_WITH_NEWS.format(news=" ".join(news.text.split())) if news else "Question:",
            question=question,
        )
        return self._backend.generate([*self._recent(history), ("user", request)], self._answer_tokens)

    def chat(self, text: str, context: Context, now: datetime, history: Sequence[Message] = ()) -> Iterator[str]:
        """A conversational reply, which draws on the evidence where that helps."""
        system = (_CHAT + _MEMORIES * bool(context)).format(today=spell_day(now), context=context)
        return self._backend.generate([("system", system), *self._recent(history), ("user", text)], self._answer_tokens)

    def _recent(self, history: Sequence[Message]) -> list[Turn]:
        """The latest whole turns that fit their own budget."""
        turns: list[Turn] = []
        room = _HISTORY_TOKENS
        for message in reversed(history):
            if message.role in ("user", "assistant"):
                if (room := room - self._backend.count(message.content)) < 0:
                    break
                turns.insert(0, (message.role, message.content))
        return turns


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
