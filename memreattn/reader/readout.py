"""One softmax across pages."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import torch
from torch import Tensor

from memreattn.reader.passes import Gaze

_LOGITS_AT_A_TIME = 2**22


def attention_by_head(pages: Sequence[Mapping[int, Gaze]], layer: int, row_weights: Tensor, hidden: Tensor) -> Tensor:
    """`[heads, all pages' tokens]`: the attention of one layer's chosen heads, summed over rows by `row_weights`.

    A row's softmax runs over its logits on every page at once, the keys after each page included. That equals a
    softmax within each page, multiplied by the softmax over pages of their log-sum-exps. Tokens at the
    positions `hidden` take no part.
    """
    gazes = [page[layer] for page in pages]
    sharing_keys = groupby(range(len(gazes[0].kv_head)), gazes[0].kv_head.__getitem__)
    weights, hidden = (each.to(gazes[0].own.device) for each in (row_weights, hidden))
    return torch.cat(
        [_attention(gazes, list(heads), kv_head, weights, hidden) for kv_head, heads in sharing_keys]
    ).cpu()


def _attention(gazes: Sequence[Gaze], heads: list[int], kv_head: int, row_weights: Tensor, hidden: Tensor) -> Tensor:
    keys = [gaze.keys[kv_head].float() for gaze in gazes]
    own = torch.stack([gaze.own for gaze in gazes], -1)[heads]
    queries = torch.stack([gaze.queries for gaze in gazes])[:, heads]
    total = own.new_zeros(len(heads), sum(map(len, keys)))
    step = max(1, _LOGITS_AT_A_TIME // total.numel())
    for rows in (slice(first, first + step) for first in range(0, len(row_weights), step)):
        logits = [page_queries @ page_keys.T for page_queries, page_keys in zip(queries[:, :, rows], keys, strict=True)]
        probabilities = torch.cat([*logits, own[:, rows]], -1).index_fill_(-1, hidden, -torch.inf).softmax(-1)
        total += (row_weights[rows] @ probabilities)[:, : -len(gazes)]
    return total
