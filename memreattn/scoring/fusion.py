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
    "reattn": Weight(0.00, 1.17),
    "dense": Weight(0.60, 0.25),
    "distinct": Weight(0.87, 0.29),
    "bm25": Weight(0.40, 0.20),
    "nearby": Weight(2.96, 1.00),
    "spelling": Weight(6.00, 6.00),
    "identifier": Weight(10.00, 10.00),
    "period": Weight(2.00, 3.00),
    "named": Weight(1.34, 1.38),
    "own_words": Weight(2.00, 2.00),
    "question": Weight(-2.22, -1.52),
    "filler": Weight(-0.66, -0.13),
    "reply": Weight(0.39, 0.28),
    "short_reply": Weight(0.31, 0.26),
    "opening": Weight(0.69, 0.19),
    "lead_up": Weight(1.22, 1.03),
    "update": Weight(4.00, 3.00),
}
# With the setting `chat_rules` off.
PLAIN_WEIGHTS = {
    "reattn": Weight(0.0, 1.0),
    "dense": Weight(1.0, 0.75),
    "bm25": Weight(0.25, 0.25),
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
