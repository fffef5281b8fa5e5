"""The prompts from which answers are written."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from memreattn.answer.asking import put_question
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

{question}"""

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
        request = _ANSWER.format(
            origin=origin,
            context=context,
            today=spell_day(now),
            dont_know=DONT_KNOW,
            question=put_question(question, context.hits),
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
