"""Putting signals on one scale, and adding them."""

from collections.abc import Mapping

import torch
from torch import Tensor

# A spread below this is rounding, which a z-score must not blow up into a preference.
_NOISE = {"reattn": 1e-4, "dense": 5e-3, "bm25": 1e-3}


def z_scores(values: Tensor, floor: float) -> Tensor:
    """Standard scores, with a divisor of at least `floor`.

    >>> z_scores(torch.tensor([1.0, 3.0]), floor=0.1), z_scores(torch.tensor([7.0]), floor=0.1)
    (tensor([-1.,  1.]), tensor([0.]))
    """
    return (values - values.mean()) / values.std(correction=0).clamp(min=floor)


def standardised(values: Tensor, signal: str) -> Tensor:
    return z_scores(values, _NOISE[signal])


def fusion_weights(attention: float | None = 1.0, legibility: float = 1.0) -> dict[str, float]:
    """With no `attention`, the shortlist's. BM25 makes up for the share of a query that the embedder cannot read.

    >>> fusion_weights(), fusion_weights(attention=None)
    ({'reattn': 1.0, 'dense': 0.75, 'bm25': 0.25}, {'dense': 1.0, 'bm25': 0.25})
    """
    bm25 = 0.25 + 2 * (1 - legibility)
    if attention is None:
        return {"dense": legibility, "bm25": bm25}
    return {"reattn": attention, "dense": 0.75 * legibility, "bm25": bm25}


def fuse(signals: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    """The weighted sum of the signals' z-scores, `[chunks]`."""
    return torch.stack([weight * standardised(signals[name], name) for name, weight in weights.items()]).sum(0)


def best_first(scores: Tensor) -> Tensor:
    """Positions by falling score. A tie goes to the later position, which is the newer chunk.

    >>> best_first(torch.tensor([1.0, 2.0, 1.0]))
    tensor([1, 2, 0])
    """
    return scores.argsort(stable=True).flip(0)
