"""Connections to a PostgreSQL database, and transactions on it."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from sqlalchemy import URL, BigInteger, Connection, Engine, cast, create_engine, func, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from memreattn.errors import StoreError
from memreattn.store.connections import PATIENCE_SECONDS, close_before_forks, closed_error
from memreattn.store.migrations import MIGRATIONS, migrate, stored_version
from memreattn.store.postgres.faults import BUSY, explain
from memreattn.store.postgres.url import label_of, parsed

_POOL_SIZE = 8


class Database:
    """A migrated PostgreSQL database, safe to share between threads. Lost connections are made again."""

    path = None

    def __init__(self, location: str) -> None:
        url = parsed(location)
        self.label, self.closed = label_of(url), False
        # A pool each, so that those who wait for a lock cannot take the connections of readers or of its holder.
        self._readers = _engine(url, "REPEATABLE READ")
        self._writers = _engine(url, "READ COMMITTED")  # So that a writer sees the one that it has waited for.
        self._claimants = _engine(url, "READ COMMITTED")
        try:
            self._bring_up_to_date()
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view. It waits for no writer."""
        return self._transaction(self._readers)

    def writing(self, user: str, patience: float = PATIENCE_SECONDS) -> AbstractContextManager[Connection]:
        """All or nothing. One user's writers take turns, so that user's rows are numbered in the order of commits."""
        return self._locked(self._writers, f"user {user}", patience)

    @contextmanager
    def claim(self, name: str, patience: float) -> Iterator[None]:
        """A lock that ends with its process. After `patience`, or if there can be none, the caller goes on without."""
        held = ExitStack()
        with suppress(StoreError):
            held.enter_context(self._locked(self._claimants, f"claim {name}", patience))
        try:
            yield
        finally:
            with suppress(StoreError):  # A connection that was lost has let go already.
                held.close()

    def close(self) -> None:
        self.closed = True
        for engine in self._readers, self._writers, self._claimants:
            engine.dispose()

    def _bring_up_to_date(self) -> None:
        with self.reading() as connection:
            if stored_version(connection, self.label) == len(MIGRATIONS):
                return
            if (encoding := connection.scalar(select(func.current_setting("server_encoding")))) != "UTF8":
                raise StoreError(f"{self.label} is in {encoding}, which cannot hold all text. Create it in UTF8.")
        with self._locked(self._writers, "migrations", PATIENCE_SECONDS) as connection:
            migrate(connection, self.label)

    @contextmanager
    def _locked(self, engine: Engine, name: str, patience: float) -> Iterator[Connection]:
        key = int.from_bytes(hashlib.sha256(f"memreattn {name}".encode()).digest()[:8], signed=True)
        with self._transaction(engine) as connection:
            connection.execute(select(func.set_config("lock_timeout", f"{patience * 1000:.0f}", True)))
            connection.execute(select(func.pg_advisory_xact_lock(cast(key, BigInteger))))
            yield connection

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Connection]:
        if self.closed:
            raise closed_error(self.label)
        try:
            with engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise explain(error, self.label) from None  # The driver's own error may quote a message.
        except PoolTimeoutError:
            raise StoreError(f"The store {self.label} {BUSY}") from None


def _engine(url: URL, isolation: str) -> Engine:
    try:
        engine = create_engine(
            url,
            isolation_level=isolation,
            paramstyle="format",
            hide_parameters=True,
            pool_pre_ping=True,
            pool_size=_POOL_SIZE,
            max_overflow=0,
            pool_timeout=PATIENCE_SECONDS,
        )
    except ImportError:
        raise StoreError('A PostgreSQL store needs the postgres extra: pip install ".[postgres]"') from None
    except ArgumentError:
        raise StoreError(f"The hosts and ports in the URL of {label_of(url)} do not pair up. Correct it.") from None
    close_before_forks(engine)
    return engine
