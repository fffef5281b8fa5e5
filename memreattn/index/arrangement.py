"""A user's chunks in order at one moment: their pages, and their parts in the conversation."""

import zlib
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor

from memreattn.index.pages import cut_pages
from memreattn.index.terms import terms
from memreattn.index.wording import is_non_answer, is_small_talk, question_share
from memreattn.scoring.conversation import Turns
from memreattn.types import DOCUMENT, Chunk

_SHORT_TOKENS = 14


class Entry(NamedTuple):
    """A chunk, with all that can be known about it without its neighbours."""

    order: tuple[int, ...]
    chunk: Chunk
    slot: int
    """Its place in the BM25 index and among the vectors, which stays while its neighbours come and go."""
    heading: str
    heading_tokens: int
    digest: int
    asks: float
    is_small_talk: bool
    is_non_answer: bool

    @classmethod
    def of(cls, order: tuple[int, ...], chunk: Chunk, slot: int, heading: str, heading_tokens: int) -> Self:
        role, text = chunk.message.role, chunk.text
        wording = (0.0, False, False)
        if role != DOCUMENT:
            wording = (
                question_share(text),
                is_small_talk(text),
                role == "assistant" and is_non_answer(chunk.message.content),
            )
        return cls(
            (*order, chunk.start), chunk, slot, heading, heading_tokens, zlib.crc32(chunk.line.encode()), *wording
        )


class Arrangement:
    """The chunks in order, and their pages, at one moment. A chunk's position is its index in `chunks`."""

    def __init__(self, entries: list[Entry], page_tokens: int) -> None:
        self._entries, self._page_tokens = entries, page_tokens
        self.chunks = [entry.chunk for entry in entries]
        self.slots = torch.tensor([entry.slot for entry in entries], dtype=torch.long)
        self.rows = torch.tensor([chunk.row for chunk in self.chunks], dtype=torch.long)
        self.longest_heading = max((entry.heading_tokens for entry in entries), default=0)
        self._opens_run = [
            before is None
            or (entry.heading, entry.chunk.message.session) != (before.heading, before.chunk.message.session)
            for before, entry in zip([None, *entries], entries, strict=False)
        ]
        self.sizes = [
            e.chunk.tokens + 1 + e.heading_tokens * opens for e, opens in zip(entries, self._opens_run, strict=True)
        ]
        """Each chunk's tokens in a prompt, with its line break and any heading."""
        self.tokens = sum(self.sizes)
        self._terms: dict[int, set[str]] = {}

    def at(self, positions: Tensor) -> list[Chunk]:
        return [self.chunks[position] for position in positions.tolist()]

    def terms_at(self, position: int) -> set[str]:
        if position not in self._terms:
            self._terms[position] = set(terms(self.chunks[position].text))
        return self._terms[position]

    @cached_property
    def turns(self) -> Turns:
        entries = self._entries
        return Turns(
            asks=torch.tensor([entry.asks for entry in entries]),
            is_idle=torch.tensor([entry.is_small_talk or entry.is_non_answer for entry in entries]),
            is_short=torch.tensor([chunk.tokens <= _SHORT_TOKENS for chunk in self.chunks]),
            is_reply=torch.tensor([False, *map(_answers, entries[1:], entries)]),
            is_from_user=torch.tensor([chunk.message.role == "user" for chunk in self.chunks]),
            is_in_chat=torch.tensor([chunk.message.role != DOCUMENT for chunk in self.chunks]),
        )

    @cached_property
    def pinned(self) -> list[int]:
        return [position for position, chunk in enumerate(self.chunks) if chunk.message.pinned]

    @cached_property
    def pages(self) -> list[range]:
        """The paged layout. A page would rather open with a new day, document or session, then with a new message."""
        priorities = [
            opens << 33 | (entry.chunk.start == 0) << 32 | entry.digest
            for entry, opens in zip(self._entries, self._opens_run, strict=True)
        ]
        return cut_pages(self.sizes, priorities, self._page_tokens)

    @cached_property
    def page_of(self) -> Tensor:
        return torch.repeat_interleave(torch.tensor([len(page) for page in self.pages], dtype=torch.long))

    @cached_property
    def page_sizes(self) -> Tensor:
        return torch.tensor([sum(self.sizes[page.start : page.stop]) for page in self.pages])


def _answers(entry: Entry, before: Entry) -> bool:
    """Whether another speaker in the same session takes up a question."""
    reply, question = entry.chunk.message, before.chunk.message
    is_next_turn = reply.session == question.session and (reply.role, reply.name) != (question.role, question.name)
    return (
        before.asks > 0
        and is_next_turn
        and reply.role != DOCUMENT
        and not (entry.is_non_answer or before.is_non_answer)
    )
