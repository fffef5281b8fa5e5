"""One user's chunks in order, with what the shortlist needs to score them."""

from collections.abc import Collection, Iterator
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from memreattn.index.arrangement import Arrangement
from memreattn.index.bm25 import BM25
from memreattn.index.facts import FACTS, facts_of
from memreattn.index.indexer import Derived, Indexer
from memreattn.index.terms import terms
from memreattn.types import DOCUMENT, PAGE_END, Chunk, Message, heading


class Index:
    """Adding or removing a message touches only its own chunks. Not safe for several threads at once."""

    def __init__(self, indexer: Indexer, page_tokens: int) -> None:
        self._indexer, self._page_tokens = indexer, page_tokens
        self._slots_by_row: dict[int, list[int]] = {}
        self._chunks: dict[int, Chunk] = {}
        self._order: list[tuple[tuple[int, ...], int]] = []  # Each slot after its sort key.
        self._terms: dict[int, set[str]] = {}
        self._vectors, self._facts = torch.zeros(0, indexer.dimension), np.zeros(0, FACTS)
        self._free_slots: list[int] = []
        self._arrangement: Arrangement | None = None
        self.bm25 = BM25()

    @property
    def rows(self) -> Collection[int]:
        return self._slots_by_row.keys()

    @property
    def arrangement(self) -> Arrangement:
        if self._arrangement is None:
            self._order.sort()  # Nearly sorted already, and so one pass.
            in_order = list(map(itemgetter(1), self._order))
            chunks, slots = list(map(self._chunks.__getitem__, in_order)), np.array(in_order, np.int64)
            self._arrangement = Arrangement(chunks, torch.from_numpy(slots), self._facts[slots], self._page_tokens)
        return self._arrangement

    def add(self, row: int, order: tuple[int, ...], message: Message, derived: Derived) -> None:
        """Index the message `row`, to stand among the others by `order`."""
        title = heading(message)
        title_tokens = self._indexer.tokenizer.count(f"\n\n{title}") if title else 0
        slots = self._slots_by_row[row] = [self._free_slot() for _ in derived]
        self._vectors.numpy()[slots] = derived["vector"]
        for slot, chunk in zip(slots, _chunks(row, message, derived), strict=True):
            self._chunks[slot], self._facts[slot] = chunk, facts_of(chunk, title_tokens, len(slots))
            self._order.append(((*order, chunk.start), slot))
            self.bm25.add(slot, chunk.line)
        self._arrangement = None

    def remove(self, rows: Collection[int]) -> None:
        for slot in (slot for row in rows for slot in self._slots_by_row.pop(row)):
            self.bm25.remove(slot, self._chunks.pop(slot).line)
            self._terms.pop(slot, None)
            self._vectors[slot], self._facts[slot] = 0, 0
            self._free_slots.append(slot)
        self._order, self._arrangement = [entry for entry in self._order if entry[1] in self._chunks], None

    def similarity(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """`[vectors, positions]`. Several at once cost little more than one."""
        return (self._vectors @ vectors.T)[self.arrangement.slots[positions]].T

    def vectors(self, positions: Tensor) -> Tensor:
        return self._vectors[self.arrangement.slots[positions]]

    def total_vector(self, positions: Tensor) -> Tensor:
        return torch.zeros(len(self._vectors)).index_fill_(0, self.arrangement.slots[positions], 1) @ self._vectors

    def terms_at(self, positions: Tensor) -> list[set[str]]:
        """Of each chunk's text, without its speaker."""
        slots = self.arrangement.slots[positions].tolist()
        self._terms |= {slot: set(terms(self._chunks[slot].text)) for slot in slots if slot not in self._terms}
        return [self._terms[slot] for slot in slots]

    def frequency(self, term: str) -> int:
        """How many chunks have a BM25 term."""
        return len(self.bm25.holders(term))

    def holds(self, identifier: str, positions: Tensor) -> Tensor:
        holders = self.bm25.holders(terms(identifier)[-1])
        return torch.isin(self.arrangement.slots[positions], torch.tensor(list(holders), dtype=torch.long))

    def _free_slot(self) -> int:
        if not self._free_slots:
            size = len(self._vectors)
            more = max(64, size // 4)
            self._vectors = torch.cat([self._vectors, torch.zeros(more, self._indexer.dimension)])
            self._facts = np.concatenate([self._facts, np.zeros(more, FACTS)])
            self._free_slots = list(reversed(range(size, size + more)))
        return self._free_slots.pop()


def _chunks(row: int, message: Message, derived: Derived) -> Iterator[Chunk]:
    has_pages = message.role == DOCUMENT and PAGE_END in message.content
    page, counted_to = 1, 0
    for start, end, tokens in derived[["start", "end", "tokens"]].tolist():
        page, counted_to = page + message.content.count(PAGE_END, counted_to, start), start
        yield Chunk(message, row, start, end, tokens, page if has_pages else None)
