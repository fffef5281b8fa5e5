"""What every benchmark is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from memreattn import Message

Gold = dict[str, int]
"""The relevant units, each with its grade."""


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    type: str
    gold: dict[str, Gold]
    """By kind of unit. Empty if the question is left out of recall."""
    answer: str | None = None
    unanswerable: bool = False
    now: datetime | None = None
    pair: str | None = None
    """Questions of one pair are sampled together."""


@dataclass(frozen=True)
class Corpus:
    """A history and its questions. Each message's metadata names the units that it belongs to, by kind."""

    id: str
    messages: list[Message]
    questions: list[Question]
    first_stage: list[str] = field(default_factory=list)
    """For re-ranking: the ids of the messages, as a first stage ranked them."""


@dataclass(frozen=True)
class Benchmark:
    name: str
    read: Callable[[Path, int], Iterator[Corpus]]
    """From a path, and how many documents to re-rank where that applies."""
    download: Callable[[str], Path]
    default_dataset: str
    cutoffs: tuple[int, ...]
    answer_metric: str | None
