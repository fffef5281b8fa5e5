"""Adding and replacing messages, inside one transaction."""

import secrets
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, delete, select

from memreattn.store.revisions import counters_of, record_write
from memreattn.store.rows import Columns, Values, insert_messages, to_json
from memreattn.store.schema import messages
from memreattn.times import microseconds
from memreattn.types import Added, Message

_BEFORE_ALL_DATES = -(2**62)
_COLUMNS = select(*(messages.c[name] for name in Columns._fields))


class Writer:
    """Writes one user's messages. A new message with no time and no source gets `now`, if that is given."""

    def __init__(self, connection: Connection, user: str, now: datetime | None) -> None:
        self._connection, self._user = connection, user
        self._now = now and (now.isoformat(), microseconds(now))
        self._earlier_arrivals = counters_of(connection, user).arrivals
        self._ids: list[str] = []
        self._added = self._replaced = 0
        self._latest_in_session: dict[str | None, int] = {}
        # Made-up ids count on from a random start, so that an import appends to their index.
        self._first_id = secrets.randbits(63)

    def write(self, batches: Iterable[list[Message]]) -> Added:
        for batch in batches:
            self._write_batch(batch)
        if self._added or self._replaced:
            record_write(self._connection, self._user, added=self._added, removed=self._replaced > 0)
        return Added(self._ids, self._added, self._replaced, len(self._ids) - self._added - self._replaced)

    def _write_batch(self, batch: list[Message]) -> None:
        stored = self._stored([message.id for message in batch if message.id])
        changed: dict[str, Values] = {}
        for message in batch:
            id_ = message.id or (self._first_id + len(self._ids)).to_bytes(8).hex()
            self._ids.append(id_)
            old = Columns(*changed[id_]) if id_ in changed else stored.get(id_)
            new = self._values(message, id_, old)
            if new == old:
                continue
            changed[id_] = new
            if old:
                self._replaced += 1
            else:
                self._added += 1
        if outdated := stored.keys() & changed.keys():
            self._connection.execute(delete(messages).where(messages.c.user == self._user, messages.c.id.in_(outdated)))
        if changed:
            insert_messages(self._connection, changed.values())

    def _stored(self, ids: list[str]) -> dict[str, Columns]:
        if not ids:
            return {}
        found = self._connection.execute(_COLUMNS.where(messages.c.user == self._user, messages.c.id.in_(ids)))
        return {row.id: Columns(*row) for row in found}

    def _values(self, message: Message, id_: str, old: Columns | None) -> Values:
        """A replacement stays in place: it keeps the old arrival, and the time and session unless it brings its own."""
        time, instant = self._when(message, old)
        if message.session is not None:
            self._latest_in_session[message.session] = instant
        return (
            self._user,
            id_,
            instant,
            old.arrival if old else self._earlier_arrivals + self._added + 1,
            time,
            old.session if old and message.session is None else message.session,
            message.source,
            message.role,
            message.name,
            message.title,
            to_json(message.metadata),
            message.pinned or None,
            message.content,
        )

    def _when(self, message: Message, old: Columns | None) -> tuple[str | None, int]:
        """The time as it is shown, and the instant by which it is ordered."""
        if message.time:
            return message.time.isoformat(), microseconds(message.time)
        if old:
            return old.time, old.instant
        if self._now and message.source is None:
            return self._now
        return None, self._latest_in_session.get(message.session, _BEFORE_ALL_DATES)
