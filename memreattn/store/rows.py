"""Messages as table rows, and back."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Row

from memreattn.types import Message

T = TypeVar("T")


def to_columns(message: Message) -> dict[str, Any]:
    return {
        "id": message.id,
        "time": message.time and message.time.isoformat(),
        "session": message.session,
        "source": message.source,
        "role": message.role,
        "name": message.name,
        "title": message.title,
        "metadata": json.dumps(message.metadata, ensure_ascii=False, sort_keys=True) if message.metadata else None,
        "content": message.content,
    }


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
    )


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Few enough at a time for one statement's parameters."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
