"""Pure tensor functions from a `Reading` to the named parts of a score. docs/method.md gives the formulas."""

from memreattn.scoring.chunkwise import chunk_sum
from memreattn.scoring.fusion import best_first, z_scores
from memreattn.scoring.reading import Reading
from memreattn.scoring.reattn import Match, attention_signals

__all__ = ["Match", "Reading", "attention_signals", "best_first", "chunk_sum", "z_scores"]
