"""BM25 over one user's chunks, updated in place."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import torch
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

    def scores(self, query: str, slots: Tensor) -> Tensor:
        """The score of each of `slots`, as if there were no others."""
        among = np.zeros(len(self._lengths), bool)
        among[slots.numpy()] = True
        mean_length = self._lengths[among].mean()
        total = np.zeros(len(among), np.float32)
        for term in sorted(self._postings.keys() & terms(query)):
            posting = self._postings[term]
            holders, counts = np.fromiter(posting, np.int64), np.fromiter(posting.values(), np.float32)
            holders, counts = holders[among[holders]], counts[among[holders]]
            idf = math.log(1 + (len(slots) - len(holders) + 0.5) / (len(holders) + 0.5))
            total[holders] += idf * counts / (counts + K1 * (1 - B + B * self._lengths[holders] / mean_length))
        return torch.from_numpy(total)[slots]
