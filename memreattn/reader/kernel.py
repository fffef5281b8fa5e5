"""Attention itself. Queries are scaled, `[…, rows, heads, dim]`; keys and values are `[…, kv heads, tokens, dim]`.

On a CPU, PyTorch's fused kernel runs bfloat16 at float32's pace, and plain matrix products are three times as fast.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import pad, scaled_dot_product_attention

_ROW_BLOCK = 128
_KEY_STEP = 64


def round_length(tokens: int) -> int:
    """Each new shape of product is compiled first, so keys are padded to one of a few lengths."""
    return tokens + -tokens % _KEY_STEP


def attend_causally(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """For the last rows of one sequence."""
    rows, tokens = len(queries), keys.shape[1]
    if not _prefers_products(queries):
        return _fused(queries[None], keys[None], values[None], causal_lower_right(rows, tokens))[0]
    keys, values = (pad(each, (0, 0, 0, round_length(tokens) - tokens)) for each in (keys, values))
    outputs = []
    for first in range(0, rows, _ROW_BLOCK):
        block, position = queries[first : first + _ROW_BLOCK], tokens - rows + first
        seen = round_length(position + len(block))  # Causality hides the padding.
        outputs.append(
            _by_products(block, keys[:, :seen], values[:, :seen], _future()[: len(block), : seen - position])
        )
    return torch.cat(outputs)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """For a batch of pages. `mask`, `[pages, rows, tokens]`, is added to the logits."""
    return (_by_products if _prefers_products(queries) else _fused)(queries, keys, values, mask[:, None])


def _prefers_products(queries: Tensor) -> bool:
    return queries.is_cpu and queries.dtype == torch.bfloat16


def _fused(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    output = scaled_dot_product_attention(queries.transpose(1, 2), keys, values, mask, scale=1.0, enable_gqa=True)
    return output.transpose(1, 2)


def _by_products(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Heads that share keys become rows of one product. `mask` covers the last keys."""
    grouped = queries.unflatten(-2, (keys.shape[-3], -1)).transpose(-4, -3)  # […, kv heads, rows, group, dim]
    logits = grouped.flatten(-3, -2) @ keys.mT
    logits.unflatten(-2, grouped.shape[-3:-1])[..., -mask.shape[-1] :] += mask[..., None, :]
    output: Tensor = logits.softmax(-1) @ values
    return output.view(grouped.shape).transpose(-4, -3).flatten(-3, -2)


@lru_cache
def _future() -> Tensor:
    return torch.full((_ROW_BLOCK, _ROW_BLOCK + _KEY_STEP), -torch.inf, dtype=torch.bfloat16).triu(1)
