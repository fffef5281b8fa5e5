"""The values that go in and come out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

DOCUMENT = "document"
"""The role of a stored document."""

PAGE_END = "\f"
"""Ends each printed page of a document that has pages."""


@dataclass(frozen=True, slots=True)
class Message:
    """Something said, or a document. Once stored it has an `id`, and any `time` has a zone."""

    role: str
    content: str
    name: str | None = None
    id: str | None = None
    time: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    session: str | None = None
    source: str | None = None
    """The file that it came from."""
    title: str | None = None
    """A document's title."""
    pinned: bool = False
    """Always in the context, whatever the query."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """A record of a file that was left out."""

    position: str
    reason: str


@dataclass(frozen=True, slots=True)
class Added:
    """What a write did. `ids` has one entry for each message given, in order, whether it was new or not."""

    ids: list[str]
    added: int
    replaced: int
    unchanged: int
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Hit:
    """A chunk found by a search: `text == stored_content[start:end]`. Scores are relative to that one search."""

    text: str
    score: float
    signals: dict[str, float]
    """The raw parts of the score."""
    message_id: str
    session: str | None
    role: str
    name: str | None
    time: datetime | None
    metadata: dict[str, Any]
    start: int
    end: int
    source: str | None
    title: str | None
    page: int | None
    """The printed page, from 1, in a document that has pages."""
    position: int
    """The chunk's place in the history when it was searched: sort by it for time order."""
    pinned: bool


@dataclass(frozen=True, slots=True)
class Context:
    """Evidence for a prompt: `hits` in time order, written out as `text`, which takes `tokens` tokens."""

    text: str
    hits: list[Hit]
    tokens: int

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.hits)


@dataclass(frozen=True, slots=True)
class Answer:
    """An answer, and the hits that its writer was shown, in time order."""

    text: str
    sources: list[Hit]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class AnswerStream:
    """Yields an answer's text as it is written. `sources` is known from the start."""

    pieces: Iterator[str]
    sources: list[Hit]

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        return next(self.pieces)


@dataclass(frozen=True, slots=True)
class Ranked:
    """A re-ranked document, with its `index` in the list that was given."""

    index: int
    score: float
    text: str


@dataclass(frozen=True, slots=True, eq=False)
class Chunk:
    """A span of a message: the unit that is scored. `row` identifies that version of the message."""

    message: Message
    row: int
    start: int
    end: int
    tokens: int
    page: int | None = None

    @property
    def text(self) -> str:
        return self.message.content[self.start : self.end]

    @property
    def line(self) -> str:
        """The chunk as every model sees it, with its speaker."""
        return speaker_label(self.message) + self.text


def speaker_label(said: Message | Hit) -> str:
    """`"Name: "`, else the role. A document has no speaker."""
    return "" if said.role == DOCUMENT else f"{_one_line(said.name or said.role)}: "


def heading(said: Message | Hit) -> str:
    """What stands above a run of chunks: a document's title and the day, in brackets. Empty if neither is known."""
    parts = [_one_line(part) for part in (said.title, said.time and spell_day(said.time)) if part]
    return f"[{', '.join(parts)}]" if parts else ""


def spell_day(moment: datetime) -> str:
    return f"{moment.day:02} {MONTHS[moment.month - 1]} {moment.year}"


def _one_line(label: str) -> str:
    """Labels recur on every chunk or page of a prompt, so they stay short and cannot start a line of their own."""
    label = " ".join(label.split())
    return label if len(label) <= _LABEL_CHARACTERS else label[:_LABEL_CHARACTERS] + "…"


_LABEL_CHARACTERS = 120
# Not strftime's, which follow the locale: prompts are in English.
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
