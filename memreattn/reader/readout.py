"""One softmax across pages."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from memreattn.reader.decoder import Gaze

_LOGITS_AT_A_TIME = 2**24


def attention_by_head(pages: Sequence[Mapping[int, Gaze]], layer: int, row_weights: Tensor) -> Tensor:
    """`[heads, all pages' tokens]`: the attention of one layer's chosen heads, summed over rows by `row_weights`.

    A row's softmax runs over its logits on every page at once, the keys after each page included. That equals a
    softmax within each page, multiplied by the softmax over pages of their log-sum-exps.
    """
    gazes = [page[layer] for page in pages]
    keys = [gaze.keys[gaze.kv_head].float().mT for gaze in gazes]
    own = torch.stack([gaze.own for gaze in gazes], -1)
    tokens = sum(gaze.keys.shape[1] for gaze in gazes)
    total = own.new_zeros(len(own), tokens)
    step = max(1, _LOGITS_AT_A_TIME // total.numel())
    for rows in (slice(first, first + step) for first in range(0, len(row_weights), step)):
        logits = [gaze.queries[:, rows] @ page_keys for gaze, page_keys in zip(gazes, keys, strict=True)]
        total += (row_weights[None, rows].to(total.device) @ torch.cat([*logits, own[:, rows]], -1).softmax(-1))[
            :, 0, :tokens
        ]
    return total.cpu()
