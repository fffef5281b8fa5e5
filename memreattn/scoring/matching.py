"""Cues from how a chunk matches the query: in meaning, in words and in time. Each is `[chunks]`."""

import torch
from torch import Tensor

from memreattn.scoring.fusion import z_scores

_COSINE_NOISE, _BM25_NOISE = 5e-3, 1e-3
_DAYS_BEFORE, _DAYS_AFTER = 2, 7


def dense_match(cosines: Tensor) -> Tensor:
    return z_scores(cosines, _COSINE_NOISE)


def distinct_match(to_query: Tensor, to_centre: Tensor, query: Tensor, centre: Tensor) -> Tensor:
    """The match once the history's `centre` is taken from both sides, so that no chunk is close to every query."""
    product = to_query - to_centre - centre @ (query - centre)
    return dense_match(product / (1 - 2 * to_centre + centre @ centre).clamp(min=1e-4).sqrt())


def word_match(bm25: Tensor) -> Tensor:
    return z_scores(bm25, _BM25_NOISE)


def share_of_best(bm25: Tensor) -> Tensor:
    """Unlike a z-score, this does not grow with the history when a word is rare.

    >>> share_of_best(torch.tensor([0.0, 1.0, 4.0])), share_of_best(torch.zeros(2))
    (tensor([0.0000, 0.2500, 1.0000]), tensor([0., 0.]))
    """
    return bm25 / bm25.max().clamp(min=_BM25_NOISE)


def nearness_in_time(days: Tensor, first: int, last: int) -> Tensor:
    """1 within a period. It fades more slowly afterwards, when people tell what happened. 0 for no date.

    >>> nearness_in_time(torch.tensor([8, 10, 19, torch.nan]), first=10, last=12)
    tensor([0.3679, 1.0000, 0.3679, 0.0000])
    """
    early, late = (first - days).clamp(min=0), (days - last).clamp(min=0)
    return torch.exp(-early / _DAYS_BEFORE - late / _DAYS_AFTER).nan_to_num()
