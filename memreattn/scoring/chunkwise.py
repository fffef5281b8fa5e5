"""Reductions from tokens to the chunks that hold them."""

from torch import Tensor


def chunk_sum(values: Tensor, chunk: Tensor, n_chunks: int) -> Tensor:
    """`[..., tokens]` to `[..., chunks]`."""
    return values.new_zeros(*values.shape[:-1], n_chunks).index_add_(-1, chunk, values)
