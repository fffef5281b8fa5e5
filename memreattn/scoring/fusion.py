"""Putting signals on one scale, and adding them."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor


class Weight(NamedTuple):
    """What a cue counts for in picking pages, and beside attention."""

    shortlist: float
    fused: float


# Fitted by `python -m evals fit`, so that a score is the log of a chunk's odds against the others'.
WEIGHTS = {
    "reattn": Weight(0.0, 1.3),
    "dense": Weight(0.63, 0.2),
    "distinct": Weight(0.95, 0.3),
    "bm25": Weight(0.1, 0.0),
    "nearby": Weight(3.0, 1.3),
    "spelling": Weight(6.0, 6.0),
    "identifier": Weight(10.0, 10.0),
    "period": Weight(2.7, 2.0),
    "named": Weight(1.5, 1.6),
    "own_words": Weight(2.0, 2.0),
    "question": Weight(-2.5, -1.8),
    "filler": Weight(-0.7, -0.4),
    "reply": Weight(0.5, 0.3),
    "short_reply": Weight(0.5, 0.3),
    "opening": Weight(1.0, 0.5),
    "lead_up": Weight(1.0, 1.0),
    "update": Weight(0.6, 0.6),
}
# With the setting `chat_rules` off.
PLAIN_WEIGHTS = {
    "reattn": Weight(0.0, 1.0),
    "dense": Weight(1.0, 0.75),
    "bm25": Weight(0.25, 0.25),
    "spelling": Weight(0.0, 0.0),
}


def z_scores(values: Tensor, floor: float) -> Tensor:
    """Standard scores. A spread below `floor` is rounding, which must not be blown up into a preference.

    >>> z_scores(torch.tensor([1.0, 3.0]), floor=0.1), z_scores(torch.tensor([7.0]), floor=0.1)
    (tensor([-1.,  1.]), tensor([0.]))
    """
    return (values - values.mean()) / values.std(correction=0).clamp(min=floor)


def weighted(cues: Mapping[str, Tensor], weights: Mapping[str, Weight], stage: str) -> dict[str, Tensor]:
    """The parts of a score at a `stage`, "shortlist" or "fused"."""
    return {name: weight * cue for name, cue in cues.items() if (weight := getattr(weights[name], stage))}


def total(parts: Mapping[str, Tensor]) -> Tensor:
    return torch.stack(list(parts.values())).sum(0)


def best_first(scores: Tensor) -> Tensor:
    """Positions by falling score. A tie goes to the later position, which is the newer chunk.

    >>> best_first(torch.tensor([1.0, 2.0, 1.0]))
    tensor([1, 2, 0])
    """
    return scores.argsort(stable=True).flip(0)
