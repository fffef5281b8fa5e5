"""Opening a database, and transactions on it."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from platformdirs import user_data_path
from sqlalchemy import URL, Connection, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from memreattn.errors import StoreError
from memreattn.store.migrations import MIGRATIONS, migrate, stored_version

IN_MEMORY = ":memory:"
_WAIT_FOR_WRITER_SECONDS = 600


class Database:
    """A migrated SQLite database in WAL mode, safe to share between threads."""

    def __init__(self, location: str | None) -> None:
        self.path = _file_of(location)
        self.label = str(self.path or IN_MEMORY)
        self._closed = False
        # A database in memory lives in its one connection, so threads take turns.
        self._turn: AbstractContextManager[object] = nullcontext() if self.path else threading.RLock()
        if self.path:
            _create_private(self.path)
        self._engine = create_engine(
            URL.create("sqlite", database=self.label),
            connect_args={"timeout": _WAIT_FOR_WRITER_SECONDS, "check_same_thread": False, "isolation_level": None},
            hide_parameters=True,
            **({"max_overflow": -1} if self.path else {"poolclass": StaticPool}),
        )
        event.listen(self._engine, "connect", _configure)
        try:
            self._bring_up_to_date()
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view. It waits for no writer."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        """All or nothing. It takes the write lock first, since SQLite does not wait for one asked for midway."""
        return self._transaction("BEGIN IMMEDIATE")

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()

    def _bring_up_to_date(self) -> None:
        with self.reading() as connection:
            current = stored_version(connection, self.label) == len(MIGRATIONS)
        if not current:
            with self._transaction("PRAGMA journal_mode=WAL"):
                pass
            with self.writing() as connection:
                migrate(connection, self.label)

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        if self._closed:
            raise StoreError(f"The store {self.label} is closed. Open a new Memory.")
        try:
            with self._turn, self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except DBAPIError as error:
            raise StoreError(
                f"Cannot use the store {self.label}: {error.orig}. "
                "Check that it is a memreattn store, that you may write to it, and that its disk has room."
            ) from error


def _file_of(location: str | None) -> Path | None:
    if location is None:
        return user_data_path("memreattn", appauthor=False) / "memory.db"
    if "://" in location:
        try:
            url = make_url(location)
        except (ArgumentError, ValueError):
            raise StoreError("The store's URL cannot be parsed. Give a path, or sqlite:///PATH.") from None
        if url.get_backend_name() != "sqlite":
            raise StoreError(f"{url.get_backend_name()} is not supported as a store. Give a path, or sqlite:///PATH.")
        location = url.database or IN_MEMORY
    return None if location == IN_MEMORY else Path(location).expanduser().absolute()


def _create_private(path: Path) -> None:
    """SQLite gives its WAL the permissions of the database file."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing any handle on an open database would drop this process's locks on it.
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    except OSError as error:
        raise StoreError(f"Cannot create the store {path}: {error.strerror}. Choose another path.") from error


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("foreign_keys=ON", "secure_delete=ON", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")
