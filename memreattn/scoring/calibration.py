"""ICR's calibration: what the query attends to beyond what any query would."""

import torch
from torch import Tensor

from memreattn.scoring.chunkwise import chunk_sum

_OWN_BACKGROUND, _MEAN_BACKGROUND = 0.15, 0.3


def lift(calibrated: Tensor, background: Tensor) -> Tensor:
    """Chunks' calibrated attention on a log scale, in units of background. Unscaled, one chunk would take it all.

    >>> lift(torch.tensor([-0.1, 0.0, 0.1, 1.0]), background=torch.full([4], 0.1)).round(decimals=1)
    tensor([-1.5000,  0.0000,  1.5000,  3.8000])
    """
    unit = _OWN_BACKGROUND * background + _MEAN_BACKGROUND * background.mean()
    return torch.asinh(calibrated / unit.clamp(min=1e-9))


def inliers(scores: Tensor, chunk: Tensor, n_chunks: int) -> Tensor:
    """Which tokens to keep, `[tokens]`: all but those more than two standard deviations under their chunk's mean."""
    scores = scores.double()  # So that rounding makes no outlier in a constant chunk.
    count = torch.bincount(chunk, minlength=n_chunks)
    deviation = scores - (chunk_sum(scores, chunk, n_chunks) / count)[chunk]
    std = (chunk_sum(deviation**2, chunk, n_chunks) / (count - 1).clamp(min=1)).sqrt()
    return deviation >= -2 * std[chunk]
