"""What a measurement yields."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Row:
    """A line of the table. Its target bounds `ours / baseline`."""

    work: str
    ours: float
    baseline: float | None = None
    baseline_is: str = ""
    at_most: float | None = None
    at_least: float | None = None
    unit: Literal["s", "GB", "GFLOP/s", "commands"] = "s"
    cold: float | None = None
    """The seconds with no page cached."""
    hit_rate: float | None = None
    """The share of the pages behind `ours` that needed no prefill."""
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.ours / self.baseline if self.baseline else None

    @property
    def is_met(self) -> bool | None:
        """None where there is no target."""
        if self.ratio is None:
            return None
        if self.at_most is not None:
            return self.ratio <= self.at_most
        return None if self.at_least is None else self.ratio >= self.at_least


@dataclass(frozen=True)
class Point:
    """A system on the chart of recall against latency."""

    system: str
    read_tokens: int | None
    """None where the system chooses, or reads nothing."""
    recall: float
    questions: int
    warm: float
    cold: float | None
    hit_rate: float | None
