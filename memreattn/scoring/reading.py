"""What the reader hands to scoring."""

from dataclasses import dataclass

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
    by_head: Tensor | None
    """`[heads, tokens]`, on request: each head's attention less its background, in the profile's order."""
