"""Messages as table rows, and back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Row, insert

from memreattn.store.schema import messages
from memreattn.types import Message

BATCH_ROWS = 500
"""Few enough for one statement's parameters."""

T = TypeVar("T")


class Columns(NamedTuple):
    """A row of `messages`, in the table's order, without the number that the database gives it."""

    user: str
    id: str
    instant: int
    arrival: int
    time: str | None
    session: str | None
    source: str | None
    role: str
    name: str | None
    title: str | None
    metadata: str | None
    pinned: bool | None
    content: str


def insert_messages(connection: Connection, rows: Sequence[Columns]) -> None:
    """Straight to the driver, and without the columns that no row uses, which are slow to bind."""
    used = {
        name: values
        for name, values in zip(Columns._fields, zip(*rows, strict=True), strict=True)
        if values.count(None) < len(rows)
    }
    statement = insert(messages).inline().compile(connection, column_keys=list(used))
    connection.exec_driver_sql(str(statement), list(zip(*used.values(), strict=True)))


def to_json(metadata: dict[str, Any]) -> str | None:
    return json.dumps(metadata, ensure_ascii=False, sort_keys=True) if metadata else None


def to_message(row: Row[Any]) -> Message:
    return Message(
        role=row.role,
        content=row.content,
        name=row.name,
        id=row.id,
        time=datetime.fromisoformat(row.time) if row.time else None,
        metadata=json.loads(row.metadata) if row.metadata else {},
        session=row.session,
        source=row.source,
        title=row.title,
        pinned=bool(row.pinned),
    )


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch
