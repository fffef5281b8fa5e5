"""Adding and replacing messages, inside one transaction."""

import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from memreattn.store.rows import batches, to_columns
from memreattn.store.schema import messages, users
from memreattn.times import microseconds
from memreattn.types import Added, Message

_BEFORE_ALL_DATES = -(2**62)


class Writer:
    """Writes one user's messages. A new message with no time gets `now`, if that is given."""

    def __init__(self, connection: Connection, user: str, now: datetime | None) -> None:
        self._connection, self._user, self._now = connection, user, now
        self._outcomes: Counter[str] = Counter()
        self._latest_in_session: dict[str | None, int] = {}
        arrivals = connection.scalar(select(users.c.arrivals).where(users.c.name == user))
        if arrivals is None:
            connection.execute(insert(users).values(name=user, writes=0, removals=0, arrivals=0))
        self._arrivals: int = arrivals or 0

    def write(self, given: Iterable[Message]) -> Added:
        ids = [id_ for batch in batches(given) for id_ in self._write_batch(batch)]
        added, replaced, unchanged = (self._outcomes[outcome] for outcome in ("added", "replaced", "unchanged"))
        if added or replaced:
            record_write(self._connection, self._user, removed=replaced > 0, arrivals=self._arrivals)
        return Added(ids, added, replaced, unchanged)

    def _write_batch(self, batch: list[Message]) -> list[str]:
        named = messages.c.id.in_([message.id for message in batch if message.id])
        found = self._connection.execute(select(messages).where(messages.c.user == self._user, named))
        current: dict[str, dict[str, Any]] = {row["id"]: dict(row) for row in found.mappings()}
        changed: dict[str, dict[str, Any]] = {}
        outdated_rows, ids = [], []
        for message in batch:
            id_ = message.id or secrets.token_hex(8)
            old = current.get(id_)
            new = self._row(message, id_, old)
            ids.append(id_)
            if old and new.items() <= old.items():
                self._outcomes["unchanged"] += 1
                continue
            self._outcomes["replaced" if old else "added"] += 1
            if old and "row" in old:
                outdated_rows.append(old["row"])
            current[id_] = changed[id_] = new
        if outdated_rows:
            self._connection.execute(delete(messages).where(messages.c.row.in_(outdated_rows)))
        if changed:
            self._connection.execute(insert(messages), list(changed.values()))
        return ids

    def _row(self, message: Message, id_: str, old: dict[str, Any] | None) -> dict[str, Any]:
        """A replacement stays in place: it keeps the old arrival, and the time and session unless it brings its own."""
        if old is None and message.time is None and message.source is None and self._now:
            message = replace(message, time=self._now)
        row = to_columns(message) | {"id": id_, "user": self._user}
        if old:
            row |= {kept: old[kept] for kept in ("time", "session") if row[kept] is None}
            row["arrival"] = old["arrival"]
        else:
            row["arrival"] = self._arrivals = self._arrivals + 1
        if message.time:
            row["instant"] = microseconds(message.time)
        else:
            row["instant"] = old["instant"] if old else self._latest_in_session.get(message.session, _BEFORE_ALL_DATES)
        if message.session is not None:
            self._latest_in_session[message.session] = row["instant"]
        return row


def record_write(connection: Connection, user: str, *, removed: bool, **values: int) -> None:
    """Move the user's revision, so that every process notices at its next search."""
    moved = {"writes": users.c.writes + 1, "removals": users.c.removals + int(removed)}
    connection.execute(update(users).where(users.c.name == user).values(**moved, **values))
