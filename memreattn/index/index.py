"""One user's chunks in order, with what the shortlist needs to score them."""

import zlib
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from memreattn.index.bm25 import BM25
from memreattn.index.indexer import Derived, Indexer
from memreattn.index.pages import cut_pages
from memreattn.types import DOCUMENT, PAGE_END, Chunk, Message, heading


class _Entry(NamedTuple):
    order: tuple[int, ...]
    chunk: Chunk
    slot: int
    """Its place in the BM25 index and among the vectors, which stays while its neighbours come and go."""
    digest: int
    heading: str
    heading_tokens: int


class Index:
    """Adding or removing a message touches only its own chunks. Not safe for several threads at once."""

    def __init__(self, indexer: Indexer, page_tokens: int) -> None:
        self._indexer, self._page_tokens = indexer, page_tokens
        self._entries_by_row: dict[int, list[_Entry]] = {}
        self._bm25 = BM25()
        self._vectors = torch.zeros(0, indexer.dimension)
        self._free_slots: list[int] = []
        self._arrangement: Arrangement | None = None

    @property
    def rows(self) -> Collection[int]:
        return self._entries_by_row.keys()

    @property
    def arrangement(self) -> "Arrangement":
        if self._arrangement is None:
            entries = sorted((entry for own in self._entries_by_row.values() for entry in own), key=lambda e: e.order)
            self._arrangement = Arrangement(entries, self._page_tokens)
        return self._arrangement

    def add(self, row: int, order: tuple[int, ...], message: Message, derived: Derived) -> None:
        """Index the message `row`, to stand among the others by `order`."""
        title = heading(message)
        title_tokens = self._indexer.tokenizer.count(f"\n\n{title}") if title else 0
        entries = self._entries_by_row[row] = []
        for chunk, vector in zip(_chunks(row, message, derived), torch.tensor(derived["vector"].copy()), strict=True):
            slot, line = self._free_slot(), chunk.line
            self._bm25.add(slot, line)
            self._vectors[slot] = vector
            entries.append(_Entry((*order, chunk.start), chunk, slot, zlib.crc32(line.encode()), title, title_tokens))
        self._arrangement = None

    def remove(self, rows: Collection[int]) -> None:
        for row in rows:
            for entry in self._entries_by_row.pop(row):
                self._bm25.remove(entry.slot, entry.chunk.line)
                self._vectors[entry.slot] = 0
                self._free_slots.append(entry.slot)
            self._arrangement = None

    def signals(self, query: str, query_vector: Tensor, candidates: Tensor) -> dict[str, Tensor]:
        """The `dense` and `bm25` scores of the chunks at the positions `candidates`."""
        slots = self.arrangement.slots[candidates]
        return {"dense": (self._vectors @ query_vector)[slots], "bm25": self._bm25.scores(query, slots)}

    def _free_slot(self) -> int:
        if not self._free_slots:
            size = len(self._vectors)
            more = max(64, size // 4)
            self._vectors = torch.cat([self._vectors, torch.zeros(more, self._indexer.dimension)])
            self._free_slots = list(reversed(range(size, size + more)))
        return self._free_slots.pop()


class Arrangement:
    """The chunks in order, and their pages, at one moment. A chunk's position is its index in `chunks`."""

    def __init__(self, entries: list[_Entry], page_tokens: int) -> None:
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


def _chunks(row: int, message: Message, derived: Derived) -> Iterator[Chunk]:
    has_pages = message.role == DOCUMENT and PAGE_END in message.content
    page, counted_to = 1, 0
    for start, end, tokens in derived[["start", "end", "tokens"]].tolist():
        page, counted_to = page + message.content.count(PAGE_END, counted_to, start), start
        yield Chunk(message, row, start, end, tokens, page if has_pages else None)
