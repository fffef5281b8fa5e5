"""What the rest of the library asks of the database."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, LargeBinary, and_, cast, delete, select

from memreattn.store import sqlite
from memreattn.store.derived import keep
from memreattn.store.location import open_database
from memreattn.store.revisions import counters_of, digest, record_write
from memreattn.store.rows import batches, to_message
from memreattn.store.schema import derived, messages
from memreattn.store.selection import Selection
from memreattn.store.spool import ready_batches
from memreattn.store.writing import Writer
from memreattn.types import Added, Message

# A search must not wait out someone's import only to save what can be derived again.
_DERIVED_PATIENCE_SECONDS = 1.0
# Long enough for a batch of embeddings, and an end to waiting for a process that was suspended.
_CLAIM_PATIENCE_SECONDS = 120.0
_DATA = cast(derived.c.data, LargeBinary).label("data")  # Damage may have changed its type.


class Revision(NamedTuple):
    """How far into a user's history a reader has seen."""

    writes: int = 0
    removals: int = 0
    last_row: int = 0


class Stored(NamedTuple):
    """One version of a message, its sort key, and what was derived from it, if that is kept."""

    row: int
    order: tuple[int, int]
    message: Message
    derived: bytes | None = None


@dataclass(frozen=True)
class Changes:
    """The way from one revision to the present."""

    revision: Revision
    new: list[Stored]
    remaining_rows: set[int] | None
    """Every row that still exists, or None if nothing was removed."""


class Store:
    """Every user's messages. Each method is one transaction."""

    def __init__(self, location: str | None) -> None:
        self._database, self._scrubber = open_database(location)
        self._scrubber.catch_up()

    @property
    def scrub_pending(self) -> bool:
        """Whether the files may still hold bytes of deleted or replaced messages, of any user."""
        self._scrubber.catch_up_later()  # The process that deleted them may have been killed.
        return self._scrubber.pending

    def add(self, user: str, given: Iterable[Message], *, now: datetime | None = None) -> Added:
        """All or nothing. A stream is read to its end first, so other writers never wait for a slow source."""
        path = self._database.path
        with ready_batches(given, path and path.parent) as ready, self._database.writing(user) as connection:
            added = Writer(connection, user, now).write(ready)
        if added.replaced:
            self._scrubber.catch_up()
        return added

    def messages(self, user: str, selection: Selection, last: int | None = None) -> list[Message]:
        """In order: by time, then by arrival."""
        newest_first = messages.c.instant.desc(), messages.c.arrival.desc()
        query = select(messages).where(*selection.conditions(user)).order_by(*newest_first)
        if not selection.columns:  # A server sends all that is asked for, however little of it is read.
            query = query.limit(last)
        with self._database.reading() as connection, connection.execute(query) as found:
            accepted = (to_message(row) for row in found if selection.accepts(row))
            return list(islice(accepted, last))[::-1]

    def find(self, user: str, *, ids: list[str] | None = None, sources: list[str] | None = None) -> list[Message]:
        """In no order: asked for one, SQLite walks the whole history instead of the index of ids."""
        column, wanted = (messages.c.source, sources or []) if ids is None else (messages.c.id, ids)
        query = select(messages).where(messages.c.user == user)
        with self._database.reading() as connection:
            found = (connection.execute(query.where(column.in_(batch))) for batch in batches(wanted))
            return [to_message(row) for rows in found for row in rows]

    def rows(self, user: str, selection: Selection) -> list[int]:
        with self._database.reading() as connection:
            return _selected_rows(connection, user, selection)

    def sources(self, user: str) -> list[str]:
        query = select(messages.c.source).where(messages.c.user == user, messages.c.source.is_not(None)).distinct()
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def sessions(self, user: str, starting: str) -> list[str]:
        """Those that start so, and perhaps others: databases disagree about letter case."""
        matches = messages.c.session.startswith(starting, autoescape=True)
        with self._database.reading() as connection:
            return list(
                connection.scalars(select(messages.c.session).where(messages.c.user == user, matches).distinct())
            )

    def forget(self, user: str, selection: Selection) -> int:
        """Delete the messages and all that was derived from them, and see to it that their bytes go too."""
        with self._database.writing(user) as connection:
            rows = _selected_rows(connection, user, selection)
            for batch in batches(rows):
                connection.execute(delete(messages).where(messages.c.row.in_(batch)))
            if rows:
                record_write(connection, user, removed=True)
        self._scrubber.catch_up()
        return len(rows)

    def changes(self, user: str, seen: Revision, recipe: str) -> Changes | None:
        """What happened after `seen`, with any data derived by `recipe`. None, at the cost of one row, if nothing."""
        with self._database.reading() as connection:
            counters = counters_of(connection, user)
            if counters.writes == seen.writes:
                return None
            found = connection.execute(
                select(messages, _DATA)
                .outerjoin(derived, and_(derived.c.row == messages.c.row, derived.c.recipe == recipe))
                .where(messages.c.user == user, messages.c.row > seen.last_row)
                .order_by(messages.c.row)
            )
            new = [Stored(row.row, (row.instant, row.arrival), to_message(row), row.data) for row in found]
            anything_removed = counters.removals != seen.removals
            remaining = set(_selected_rows(connection, user, Selection())) if anything_removed else None
        if anything_removed:
            self._scrubber.catch_up_later()
        return Changes(
            Revision(counters.writes, counters.removals, new[-1].row if new else seen.last_row), new, remaining
        )

    def deriving(self, user: str, recipe: str) -> AbstractContextManager[None]:
        """A turn at deriving this user's data. Look at `derived` once it comes: the last holder may have done the work.

        A killed process loses its turn, and one that hangs is not waited for long.
        """
        return self._database.claim(digest(f"{recipe} {user}"), _CLAIM_PATIENCE_SECONDS)

    def derived(self, recipe: str, rows: Iterable[int]) -> dict[int, bytes]:
        """What is kept for these rows."""
        query = select(derived.c.row, _DATA).where(derived.c.recipe == recipe)
        with self._database.reading() as connection:
            found = (connection.execute(query.where(derived.c.row.in_(batch))) for batch in batches(rows))
            return {row: data for some in found for row, data in some}

    def keep_derived(self, user: str, recipe: str, data_by_row: Mapping[int, bytes]) -> None:
        """Keep data for the rows that still exist, so that a slow indexer cannot bring back what was forgotten.

        Raises `StoreError` rather than wait long for another writer.
        """
        with self._database.writing(user, _DERIVED_PATIENCE_SECONDS) as connection:
            keep(connection, recipe, data_by_row)

    def shelf(self, capacity_bytes: int) -> sqlite.Shelf | None:
        """Room on disk for prefilled pages. None where nothing can be written, or `forget` might not reach it."""
        database = self._database
        return sqlite.open_shelf(database, capacity_bytes) if isinstance(database, sqlite.Database) else None

    def close(self) -> None:
        """Finishes any scrubbing first, if it can."""
        self._scrubber.close()
        self._database.close()


def _selected_rows(connection: Connection, user: str, selection: Selection) -> list[int]:
    found = connection.execute(select(messages.c.row, *selection.columns).where(*selection.conditions(user)))
    return [row.row for row in found if selection.accepts(row)]
