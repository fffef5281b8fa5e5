"""What every format's reader yields, and the step from there to `Message`s."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from memreattn.errors import InputError
from memreattn.ingest.dates import DateOrder, file_time, reads_two_ways
from memreattn.ingest.messages import from_fields
from memreattn.types import Message, Skipped


@dataclass(frozen=True, slots=True)
class Draft:
    """A message as `fields_of` gives it, with its time still as the file spells it."""

    position: str
    fields: dict[str, Any]
    ids: Literal["local", "global", "exact"] = "local"
    """Whether its id and session hold in this file only, in all of a product's exports, or are a store's own."""


@dataclass(frozen=True, slots=True)
class Broken:
    """A record that cannot be read. A `Skipped` one was read, and is left out on purpose."""

    position: str
    reason: str


Entry = Draft | Broken | Skipped


def finished(entries: Iterable[Entry], skip: Callable[[Skipped], None]) -> Iterator[tuple[Message, Draft]]:
    """One file's messages, each with its draft. Raises if the file has broken records and no others."""
    first_fault: Broken | None = None
    any_read = False
    for entry, day_first in _with_date_order(entries):
        if isinstance(entry, Draft):
            try:
                message = _message(entry, day_first)
            except InputError as error:
                entry = Broken(entry.position, str(error))
            else:
                any_read = True
                yield message, entry
                continue
        if isinstance(entry, Broken):
            first_fault = first_fault or entry
        skip(Skipped(entry.position, entry.reason))
    if first_fault and not any_read:
        raise InputError(f"None of its records could be read. At {first_fault.position}: {first_fault.reason}")


def _message(draft: Draft, day_first: bool) -> Message:
    return from_fields(draft.fields | {"time": file_time(draft.fields.get("time"), day_first=day_first)})


def _with_date_order(entries: Iterable[Entry]) -> Iterator[tuple[Entry, bool]]:
    """From the first date that could be read two ways, entries wait until all of the file's dates have been seen."""
    order = DateOrder()
    waiting: list[Entry] = []
    for entry in entries:
        if spelt := _time(entry):
            order.observe(spelt, entry.position)
        if waiting or (spelt and reads_two_ways(spelt)):
            waiting.append(entry)
        else:
            yield entry, bool(spelt) and order.day_first(spelt, entry.position)
    for entry in waiting:
        yield entry, order.day_first(_time(entry), entry.position)


def _time(entry: Entry) -> str | None:
    """If it is spelt out, since only then can its day and month be confused."""
    time = entry.fields.get("time") if isinstance(entry, Draft) else None
    return time if isinstance(time, str) else None
