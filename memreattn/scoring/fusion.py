"""Putting signals on one scale, and adding them."""

from collections.abc import Mapping

import torch
from torch import Tensor

SHORTLIST_WEIGHTS = {"dense": 1.0, "bm25": 0.25}
FUSION_WEIGHTS = {"reattn": 1.0, "dense": 0.75, "bm25": 0.25}

# A spread below this is rounding, which a z-score must not blow up into a preference.
_NOISE = {"reattn": 1e-4, "dense": 5e-3, "bm25": 1e-3}


def z_scores(values: Tensor, floor: float) -> Tensor:
    """Standard scores, with a divisor of at least `floor`.

    >>> z_scores(torch.tensor([1.0, 3.0]), floor=0.1), z_scores(torch.tensor([7.0]), floor=0.1)
    (tensor([-1.,  1.]), tensor([0.]))
    """
    return (values - values.mean()) / values.std(correction=0).clamp(min=floor)


def fuse(signals: Mapping[str, Tensor], weights: Mapping[str, float] = FUSION_WEIGHTS) -> Tensor:
    """The weighted sum of the signals' z-scores, `[chunks]`."""
    return torch.stack([weight * z_scores(signals[name], _NOISE[name]) for name, weight in weights.items()]).sum(0)


def shortlist_scores(signals: Mapping[str, Tensor]) -> Tensor:
    """The cheap score, which decides what is read."""
    return fuse(signals, SHORTLIST_WEIGHTS)


def best_first(scores: Tensor) -> Tensor:
    """Positions by falling score. A tie goes to the later position, which is the newer chunk.

    >>> best_first(torch.tensor([1.0, 2.0, 1.0]))
    tensor([1, 2, 0])
    """
    return scores.argsort(stable=True).flip(0)
