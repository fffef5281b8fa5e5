"""Causal attention for rows that continue a cached prefix."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention

_ROW_BLOCK = 128
_KEY_STEP = 64


def attend(queries: Tensor, keys: list[Tensor], values: list[Tensor]) -> Tensor:
    """`[rows, heads, dim]` of scaled queries, over `[kv heads, tokens, dim]` pieces that end with those rows' own."""
    if queries.is_cpu and queries.dtype == torch.bfloat16:
        return _by_matrix_products(queries, keys, values)
    joined_keys, joined_values = torch.cat(keys, 1)[None], torch.cat(values, 1)[None]
    mask = causal_lower_right(len(queries), joined_keys.shape[2])
    by_head = queries.transpose(0, 1)[None]
    output = scaled_dot_product_attention(by_head, joined_keys, joined_values, mask, scale=1.0, enable_gqa=True)
    return output[0].transpose(0, 1)


def _by_matrix_products(queries: Tensor, keys: list[Tensor], values: list[Tensor]) -> Tensor:
    """On a CPU, PyTorch's fused kernel runs bfloat16 at float32's pace, and plain products are three times as fast.

    Each new shape of product is compiled first, so keys are padded to a round length. Causality hides the padding.
    """
    rows, heads, dim = queries.shape
    kv_heads, tokens = len(keys[0]), sum(piece.shape[1] for piece in keys)
    padding = queries.new_zeros(kv_heads, -tokens % _KEY_STEP, dim)
    all_keys, all_values = torch.cat([*keys, padding], 1), torch.cat([*values, padding], 1)
    grouped = queries.view(rows, kv_heads, -1, dim).transpose(0, 1)
    outputs = []
    for first in range(0, rows, _ROW_BLOCK):
        block = grouped[:, first : first + _ROW_BLOCK]
        position, count = tokens - rows + first, block.shape[1]
        seen = position + count + -(position + count) % _KEY_STEP
        logits = torch.bmm(block.flatten(1, 2), all_keys[:, :seen].mT)
        logits.view(kv_heads, count, -1, seen)[..., position:] += _future()[:count, :, : seen - position]
        outputs.append(torch.bmm(logits.softmax(-1), all_values[:, :seen]).view(block.shape).transpose(0, 1))
    return torch.cat(outputs).view(rows, heads, dim)


@lru_cache
def _future() -> Tensor:
    return torch.full((_ROW_BLOCK, _ROW_BLOCK + _KEY_STEP), -torch.inf, dtype=torch.bfloat16).triu(1)[:, None]
