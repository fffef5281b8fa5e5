"""Attention itself. Queries are scaled, `[kv heads, rows, group, dim]`; keys and values are `[kv heads, tokens, dim]`.

On a CPU, plain matrix products beat PyTorch's fused kernel: by far in bfloat16, and in float32 on a short page.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import pad, scaled_dot_product_attention

_ROW_BLOCK = 128
_KEY_STEP = 32
_SHORT_PAGE = 1024


def round_length(tokens: int) -> int:
    """Each new shape of product is compiled first, so keys are padded to one of a few lengths."""
    return tokens + -tokens % _KEY_STEP


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """`mask`, `[rows, 1, last tokens]`, is added to the logits. Heads that share keys become rows of one product."""
    rows = queries.flatten(1, 2)
    if _prefers_products(keys):
        logits = torch.bmm(rows, keys.mT)
        logits.view(*queries.shape[:-1], -1)[..., -mask.shape[-1] :].add_(mask)
        return torch.bmm(logits.softmax(-1), values).view(queries.shape)
    mask = pad(mask.to(queries), (keys.shape[1] - mask.shape[-1], 0)).expand(-1, queries.shape[2], -1)
    output = scaled_dot_product_attention(rows[None], keys[None], values[None], mask.flatten(0, 1), scale=1.0)
    return output.reshape(queries.shape)


def attend_causally(queries: Tensor, keys: Tensor, values: Tensor, start: int) -> Tensor:
    """For the rows from position `start` on. The keys reach at least to the `round_length` of where those end."""
    kv_heads, rows = queries.shape[:2]
    if not _prefers_products(keys):
        by_head, end = queries.transpose(1, 2).flatten(0, 1)[None], start + rows
        output = scaled_dot_product_attention(
            by_head, keys[None, :, :end], values[None, :, :end], causal_lower_right(rows, end), scale=1, enable_gqa=True
        )
        return output.reshape(kv_heads, -1, *output.shape[2:]).transpose(1, 2)
    outputs = []
    for block in queries.split(_ROW_BLOCK, 1):
        seen = round_length(start + block.shape[1])  # Causality hides the padding.
        outputs.append(attend(block, keys[:, :seen], values[:, :seen], _future()[: block.shape[1], :, : seen - start]))
        start += block.shape[1]
    return torch.cat(outputs, 1)


def _prefers_products(keys: Tensor) -> bool:
    return keys.is_cpu and (keys.dtype == torch.bfloat16 or keys.shape[1] <= _SHORT_PAGE)


@lru_cache
def _future() -> Tensor:
    return torch.full((_ROW_BLOCK, _ROW_BLOCK + _KEY_STEP), -torch.inf, dtype=torch.bfloat16).triu(1)[:, None]
