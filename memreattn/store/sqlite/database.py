"""Connections to a SQLite database, and transactions on it."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, StaticPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from memreattn.store.connections import PATIENCE_SECONDS, close_before_forks, closed_error
from memreattn.store.migrations import MIGRATIONS, migrate, stored_version
from memreattn.store.sqlite.cache_folder import writable_cache_folder
from memreattn.store.sqlite.faults import explain, is_busy
from memreattn.store.sqlite.file import IN_MEMORY, file_of, prepare

# SQLite's own wait ignores Ctrl-C and skips some locks, so it is kept short and `_begin` repeats it.
_SQLITE_WAIT_SECONDS = 0.1
_PRAGMAS = ("foreign_keys=ON", "secure_delete=ON", "synchronous=FULL", f"journal_size_limit={16 << 20}")


class Database:
    """A migrated SQLite database in WAL mode, safe to share between threads."""

    def __init__(self, location: str | None) -> None:
        self.path = file_of(location)
        self.label = str(self.path or IN_MEMORY)
        self.closed = False
        # A database in memory lives in its one connection, so threads take turns.
        self._turn: AbstractContextManager[object] = nullcontext() if self.path else threading.RLock()
        self._engine = create_engine(
            URL.create("sqlite", database=self.label),
            connect_args={"timeout": _SQLITE_WAIT_SECONDS, "check_same_thread": False, "isolation_level": None},
            hide_parameters=True,
            **({"max_overflow": -1} if self.path else {"poolclass": StaticPool}),
        )
        event.listen(self._engine, "connect", _configure)
        if self.path:
            prepare(self.path)
            close_before_forks(self._engine)
        try:
            self._bring_up_to_date()
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view. It waits for no writer."""
        return self._connection(PATIENCE_SECONDS, "BEGIN", "PRAGMA schema_version")  # The first read takes the lock.

    def writing(self, _user: str | None, patience: float = PATIENCE_SECONDS) -> AbstractContextManager[Connection]:
        """All or nothing. It takes the one lock of all users first: SQLite does not wait for one asked for midway."""
        return self._connection(patience, "BEGIN IMMEDIATE")

    @contextmanager
    def claim(self, name: str, patience: float) -> Iterator[None]:
        """A lock that ends with its process. After `patience`, or if there can be none, the caller goes on without."""
        from filelock import FileLock  # Slow to import, and only a search needs it.

        with ExitStack() as held:
            if folder := self.path and writable_cache_folder(self.path, "claims"):
                with suppress(OSError):  # Its `Timeout` is one.
                    held.enter_context(FileLock(folder / name, patience, mode=0o600))
            yield

    def used_bytes(self) -> int:
        query = "SELECT (page_count - freelist_count) * page_size"
        query += " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        with self.reading() as connection:
            return int(connection.exec_driver_sql(query).scalar_one())

    def seconds_since_write(self) -> float:
        """By any process."""
        with self.reading():  # The WAL exists only while some connection is open.
            return time.time() - Path(f"{self.path}-wal").stat().st_mtime

    def vacuum(self) -> None:
        """Rewrite every page from the rows that exist. Writers wait meanwhile; readers do not."""
        with self._connection(0, "VACUUM"):
            pass

    def empty_wal(self) -> bool:
        """Move the WAL into the database and cut it to nothing. False if a reader or a writer is in the way."""
        # PASSIVE does the copying without holding up writers.
        with self._connection(0, "PRAGMA wal_checkpoint(PASSIVE)") as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def close(self) -> None:
        self.closed = True
        self._engine.dispose()

    def _bring_up_to_date(self) -> None:
        with self.reading() as connection:
            if stored_version(connection, self.label) == len(MIGRATIONS):
                return
        with self._connection(PATIENCE_SECONDS, "PRAGMA journal_mode=WAL", "BEGIN IMMEDIATE") as connection:
            migrate(connection, self.label)

    @contextmanager
    def _connection(self, patience: float, *opening: str) -> Iterator[Connection]:
        if self.closed:
            raise closed_error(self.label)
        try:
            with self._turn, self._begin(time.monotonic() + patience, opening) as connection:
                yield connection
                connection.commit()
        except DBAPIError as error:
            raise explain(error, self.label) from error

    def _begin(self, deadline: float, opening: tuple[str, ...]) -> Connection:
        """A connection that has run the `opening` statements, tried again for as long as the database is locked."""
        while True:
            try:
                with ExitStack() as on_failure:
                    connection = on_failure.enter_context(self._engine.connect())
                    for statement in opening:
                        connection.exec_driver_sql(statement).close()
                    on_failure.pop_all()
                    return connection
            except DBAPIError as error:
                if not is_busy(error) or time.monotonic() >= deadline:
                    raise
                time.sleep(0.001)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
