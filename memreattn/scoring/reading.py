"""What the reader hands to scoring."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor


@dataclass(frozen=True)
class Reading:
    """Where a model's attention went, for every token of the chunks that it read."""

    attention: Tensor
    """`[tokens]`: the query's attention, averaged over its rows and summed over the heads."""
    background: Tensor
    """`[tokens]`: the same for content-free probes."""
    chunk: Tensor
    """`[tokens]`: which of the `n_chunks` chunks holds the token."""
    span: Tensor
    """`[tokens, 2]`: its characters in the stored content. Empty for a token of the speaker's name."""
    token_id: Tensor
    word_id: Tensor
    """`[tokens]`: a hash of the case-folded word that the token is part of."""
    query_token_id: Tensor
    query_word_id: Tensor
    n_chunks: int
    n_pages: int
    cold_pages: int
    """How many of the pages were not in the cache, and had to be prefilled."""
    by_head: Tensor | None
    """`[heads, tokens]`, on request: each head's attention less its background, in the profile's order."""

    @staticmethod
    def of_nothing() -> "Reading":
        scores, ids = torch.zeros(0), torch.zeros(0, dtype=torch.long)
        return Reading(scores, scores, ids, ids.view(0, 2), ids, ids, ids, ids, 0, 0, 0, None)

    def only(self, kept: Tensor) -> "Reading":
        """The reading of the `kept` chunks alone, numbered afresh."""
        tokens = kept[self.chunk]
        return replace(
            self,
            attention=self.attention[tokens],
            background=self.background[tokens],
            chunk=(kept.cumsum(0) - 1)[self.chunk[tokens]],
            span=self.span[tokens],
            token_id=self.token_id[tokens],
            word_id=self.word_id[tokens],
            n_chunks=int(kept.sum()),
            by_head=None if self.by_head is None else self.by_head[:, tokens],
        )
