"""BM25 over one user's chunks, updated in place."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from memreattn.index.terms import terms

K1, B = 1.2, 0.75


class BM25:
    """Lucene's BM25. Texts live in numbered slots, and a search takes its statistics from the slots that it scores."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self._postings: dict[str, dict[int, int]] = {}
        self._lengths = np.zeros(len(texts), np.float32)
        for slot, text in enumerate(texts):
            self.add(slot, text)

    def add(self, slot: int, text: str) -> None:
        counts = Counter(terms(text))
        for term, count in counts.items():
            self._postings.setdefault(term, {})[slot] = count
        if slot >= len(self._lengths):
            self._lengths = np.pad(self._lengths, (0, slot + 1))
        self._lengths[slot] = counts.total()

    def remove(self, slot: int, text: str) -> None:
        for term in set(terms(text)):
            del self._postings[term][slot]
            if not self._postings[term]:
                del self._postings[term]

    def holders(self, term: str) -> Collection[int]:
        """The slots whose text has the term."""
        return self._postings.get(term, {}).keys()

    def scores(self, query: str, slots: Tensor, windows: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """The score of each of `slots`, as if there were no others.

        With `windows`, a start and a stop in `slots` for each, the texts scored are those runs of them, joined.
        """
        among, bounds = slots.numpy(), windows and [each.numpy() for each in windows]

        def by_text(by_slot: NDArray[np.float32]) -> NDArray[np.float32]:
            if not bounds:
                return by_slot.take(among)
            before = np.concatenate([[0], by_slot[among].cumsum(dtype=np.float64)])
            return np.asarray(before[bounds[1]] - before[bounds[0]], np.float32)

        lengths, total = by_text(self._lengths), np.zeros(len(among), np.float32)
        saturation = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
        for term in sorted(self._postings.keys() & terms(query)):
            posting, by_slot = self._postings[term], np.zeros_like(self._lengths)
            by_slot[np.fromiter(posting, np.int64)] = np.fromiter(posting.values(), np.float32)
            counts = by_text(by_slot)
            holders = np.count_nonzero(counts)
            total += math.log(1 + (len(among) - holders + 0.5) / (holders + 0.5)) * counts / (counts + saturation)
        return torch.from_numpy(total)
