"""ICR's calibration: what the query attends to beyond what any query would."""

import torch
from torch import Tensor

from memreattn.scoring.chunkwise import chunk_sum


def inliers(scores: Tensor, chunk: Tensor, n_chunks: int) -> Tensor:
    """Which tokens to keep, `[tokens]`: all but those more than two standard deviations under their chunk's mean."""
    scores = scores.double()  # So that rounding makes no outlier in a constant chunk.
    count = torch.bincount(chunk, minlength=n_chunks)
    deviation = scores - (chunk_sum(scores, chunk, n_chunks) / count)[chunk]
    std = (chunk_sum(deviation**2, chunk, n_chunks) / (count - 1).clamp(min=1)).sqrt()
    return deviation >= -2 * std[chunk]
