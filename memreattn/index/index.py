"""One user's chunks in order, with what the shortlist needs to score them."""

from collections.abc import Collection, Iterator

import torch
from torch import Tensor

from memreattn.index.arrangement import Arrangement, Entry
from memreattn.index.bm25 import BM25
from memreattn.index.indexer import Derived, Indexer
from memreattn.index.terms import terms
from memreattn.types import DOCUMENT, PAGE_END, Chunk, Message, heading


class Index:
    """Adding or removing a message touches only its own chunks. Not safe for several threads at once."""

    def __init__(self, indexer: Indexer, page_tokens: int) -> None:
        self._indexer, self._page_tokens = indexer, page_tokens
        self._entries_by_row: dict[int, list[Entry]] = {}
        self._bm25 = BM25()
        self._vectors = torch.zeros(0, indexer.dimension)
        self._free_slots: list[int] = []
        self._arrangement: Arrangement | None = None

    @property
    def rows(self) -> Collection[int]:
        return self._entries_by_row.keys()

    @property
    def arrangement(self) -> Arrangement:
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
            slot = self._free_slot()
            self._bm25.add(slot, chunk.line)
            self._vectors[slot] = vector
            entries.append(Entry.of(order, chunk, slot, title, title_tokens))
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
        bm25 = self._bm25.scores(query, self.arrangement.slots[candidates])
        return {"dense": self.similarity(query_vector, candidates), "bm25": bm25}

    def similarity(self, vector: Tensor, positions: Tensor) -> Tensor:
        return (self._vectors @ vector)[self.arrangement.slots[positions]]

    def vectors(self, positions: Tensor) -> Tensor:
        return self._vectors[self.arrangement.slots[positions]]

    def frequency(self, term: str) -> int:
        """How many chunks have a BM25 term."""
        return len(self._bm25.holders(term))

    def holds(self, identifier: str, positions: Tensor) -> Tensor:
        holders = self._bm25.holders(terms(identifier)[-1])
        return torch.isin(self.arrangement.slots[positions], torch.tensor(list(holders), dtype=torch.long))

    def _free_slot(self) -> int:
        if not self._free_slots:
            size = len(self._vectors)
            more = max(64, size // 4)
            self._vectors = torch.cat([self._vectors, torch.zeros(more, self._indexer.dimension)])
            self._free_slots = list(reversed(range(size, size + more)))
        return self._free_slots.pop()


def _chunks(row: int, message: Message, derived: Derived) -> Iterator[Chunk]:
    has_pages = message.role == DOCUMENT and PAGE_END in message.content
    page, counted_to = 1, 0
    for start, end, tokens in derived[["start", "end", "tokens"]].tolist():
        page, counted_to = page + message.content.count(PAGE_END, counted_to, start), start
        yield Chunk(message, row, start, end, tokens, page if has_pages else None)
