"""CSV and TSV files of messages, as a spreadsheet saves them."""

import csv
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any, NamedTuple

from memreattn.errors import InputError
from memreattn.ingest.drafts import Broken, Entry
from memreattn.ingest.fields import by_field
from memreattn.ingest.records import message_entry
from memreattn.limits import RECORD_CHARACTERS

NO_HEADER = (
    "No row near its top names the columns. A table of messages needs one column named role or speaker, "
    "and one named text or content."
)

_SEPARATORS = ",;\t"


class Header(NamedTuple):
    line: int
    names: list[str]
    separator: str
    is_spaced: bool


def find_header(start: str, lines: int) -> Header | None:
    """The first of the top `lines` lines that names a column of speakers and a column of text."""
    for number, line in enumerate(islice(start.split("\n"), lines), start=1):
        for separator in _SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            fields = by_field(dict.fromkeys(names))
            if "content" in fields and fields.keys() & {"role", "speaker", "name"}:
                return Header(number, names, separator, f"{separator} " in line)
    return None


def table_entries(text: IO[str], header: Header) -> Iterator[Entry]:
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_CHARACTERS))
    lines = islice(_bounded_lines(text), header.line, None)
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=header.is_spaced, strict=True)
    while True:
        first = header.line + rows.line_num + 1
        try:
            row = next(rows, None)
        except csv.Error:
            reason = 'Its quotation marks do not pair up. Put the cell in quotes, and write each " in it as "".'
            if header.line + rows.line_num > first:  # The rows that it ran into would be lost with it.
                raise InputError(f"At line {first}: {reason}") from None
            yield Broken(f"line {first}", reason)
            continue
        if row is None:
            return
        if any(map(str.strip, row)) and row != header.names:
            yield _entry(row, header, f"line {first}")


def _entry(row: list[str], header: Header, position: str) -> Entry:
    named = max(column for column, name in enumerate(header.names, start=1) if name.strip())
    if any(map(str.strip, row[named:])):
        return Broken(
            position, f"It has more cells than the header. Put text that holds {header.separator!r} in quotes."
        )
    cells: dict[str, Any] = {}
    for name, cell in zip(header.names, row, strict=False):
        cells[name] = cells.get(name) or cell
    fields = {field: cell if field == "content" else cell.strip() for field, cell in by_field(cells).items()}
    if "role" not in fields and "speaker" not in fields:
        fields["speaker"] = fields.pop("name", None)
    return message_entry(fields | {"metadata": _metadata(fields.get("metadata"))}, position, {})


def _metadata(cell: str | None) -> object:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(cell or "{}"), dict):
            return value
    return {"metadata": cell}


def _bounded_lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(RECORD_CHARACTERS + 1):
        if len(line) > RECORD_CHARACTERS:
            raise InputError(f"It has a line of more than {RECORD_CHARACTERS:,} characters. Split that row.")
        yield line
