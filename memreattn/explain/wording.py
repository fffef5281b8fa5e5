"""What the text and the page both say, and the scales on which both draw."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from memreattn.types import DOCUMENT, Hit

if TYPE_CHECKING:
    from memreattn.explain.explanation import ExplainedHit, Explanation


def summary(explanation: "Explanation") -> str:
    chunks = sum(stretch.chunks for stretch in explanation.timeline)
    read = sum(stretch.chunks_read for stretch in explanation.timeline)
    if not chunks:
        return "Nothing is stored."
    return f"{Path(explanation.model).name} read {read:,} of {chunks:,} chunk{'s' * (chunks != 1)}."


def byline(hit: Hit) -> list[str]:
    """Who said it, then when and where, as far as that is known."""
    who = (hit.title if hit.role == DOCUMENT else hit.name) or hit.role
    details = hit.time and f"{hit.time:%Y-%m-%d %H:%M}", hit.page and f"page {hit.page}"
    return [str(part) for part in (who, *details, hit.source and Path(hit.source).name) if part]


def movement(explained: "ExplainedHit") -> str:
    return f"rank {explained.rank_before_reattn:,} before ReAttn, {explained.rank:,} after"


def scale(values: Iterable[float]) -> Callable[[float], float]:
    """From 0 to 1, where the largest of `values` is. It is a square root, as attention has a long tail."""
    largest = max(values, default=0.0)
    return lambda value: math.sqrt(value / largest) if value > 0 else 0.0


def word_scale(explanation: "Explanation") -> Callable[[float], float]:
    """One for all the hits, so that they can be compared."""
    return scale(word.attention for explained in explanation.hits for word in explained.words)


def stretch_scale(explanation: "Explanation") -> Callable[[float], float]:
    return scale(stretch.attention for stretch in explanation.timeline)
