"""Messages as table rows, and back."""

import json
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Dialect, Row, insert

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


Values = tuple[Any, ...]
"""The same as a plain tuple, which is several times quicker to make."""


def insert_messages(connection: Connection, rows: Collection[Values]) -> None:
    """Straight to the driver, as one statement and without the columns that no row uses: each of these is faster."""
    values, names = list(chain.from_iterable(rows)), list(Columns._fields)
    for place in reversed(range(len(names))):
        if values[place] is None and values[place :: len(names)].count(None) == len(rows):
            del values[place :: len(names)], names[place]
    into, one_row = _insertion(connection.dialect, *names)
    connection.exec_driver_sql(f"{into} VALUES {', '.join([one_row] * len(rows))}", tuple(values))


@lru_cache(maxsize=16)
def _insertion(dialect: Dialect, *names: str) -> list[str]:
    return str(insert(messages).inline().compile(dialect=dialect, column_keys=list(names))).split(" VALUES ")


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
