"""What an explanation holds."""

import os
from dataclasses import dataclass
from pathlib import Path

from memreattn.explain import page, text
from memreattn.types import Hit


@dataclass(frozen=True, slots=True)
class Word:
    """A word, or the punctuation or space between two, with the query's attention to it less the background."""

    text: str
    attention: float


@dataclass(frozen=True, slots=True)
class ExplainedHit:
    hit: Hit
    rank: int
    """From 1."""
    rank_before_reattn: int
    """Its rank with ReAttn's two steps off, and all else the same."""
    parts: dict[str, float]
    """Its score's parts, without those that are 0."""
    was_read: bool
    words: list[Word]
    """Joined, they are `hit.text`."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """A run of the history's chunks."""

    label: str
    """The day on which it begins, or else its title."""
    chunks: int
    chunks_read: int
    attention: float
    """Summed over those of its chunks that got more than their background."""
    ranks: list[int]
    """Of the hits that lie in it."""


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """It prints as text, and shows as a page in Jupyter."""

    query: str
    model: str
    hits: list[ExplainedHit]
    timeline: list[Stretch]
    """The whole history, oldest first, in stretches of about the same number of chunks."""

    def html(self) -> str:
        """A page that needs no other file, and has no script."""
        return page.whole(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `html()` to a file. It replaces an earlier explanation, and nothing else."""
        page.save(self, Path(path))

    def __repr__(self) -> str:
        return text.as_text(self).plain

    def _repr_html_(self) -> str:
        return page.fragment(self)
