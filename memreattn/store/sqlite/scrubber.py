"""Clearing the bytes of deleted rows out of the database file and its WAL.

`secure_delete` zeroes a row where it lies. That leaves the copies that page splits made, which only `VACUUM` removes,
and old versions of pages in the WAL, which only a truncating checkpoint removes.
"""

import logging
import shutil
import threading
import time

from sqlalchemy import Column, select, update

from memreattn.errors import StoreError
from memreattn.store.schema import scrubbing
from memreattn.store.sqlite.database import Database

CHEAP_BYTES = 4 << 20
"""A store up to this size is scrubbed before the call that deleted returns."""

_SHORTEST_REST_SECONDS = 0.5
_REST_PER_SECOND_OF_WORK = 9  # Writers have the store at least nine tenths of the time.
_POLL_SECONDS = 0.1
_LAST_ATTEMPTS = 5

_log = logging.getLogger(__name__)


class Scrubber:
    """Does the scrubbing that the `scrubbing` table says is owed, by any process. Every step is safe to repeat."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_seen_pending = False
        self._rest_seconds = _SHORTEST_REST_SECONDS
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None

    @property
    def pending(self) -> bool:
        """Once the database is closed, what was last seen."""
        if not self._database.path or self._database.closed:
            return self._last_seen_pending
        deletions, _, scrubbed = self._progress()
        self._last_seen_pending = pending = scrubbed < deletions
        return pending

    def catch_up(self) -> None:
        """Scrub now if that is cheap and nobody is in the way, and otherwise soon, in the background."""
        if self._has_work():
            self._attempt(only_if_cheap=True)
            self.catch_up_later()

    def catch_up_later(self) -> None:
        with self._lock:
            if not (self._worker and self._worker.is_alive()) and self._has_work():
                # Not a daemon: a process that ends without closing the store still gets its last attempts.
                self._worker = threading.Thread(target=self._work, name="memreattn-scrubber", daemon=False)
                self._worker.start()

    def close(self) -> None:
        """Finish the work in hand, unless others stay in the way."""
        self._closing.set()
        if worker := self._worker:
            worker.join()

    def _work(self) -> None:
        last_attempts = _LAST_ATTEMPTS
        while True:
            if not self._rest():
                last_attempts -= 1
            started = time.monotonic()
            self._attempt()
            self._rest_seconds = max(_SHORTEST_REST_SECONDS, _REST_PER_SECOND_OF_WORK * (time.monotonic() - started))
            with self._lock:
                if not self._has_work() or not last_attempts:
                    self._worker = None
                    return

    def _rest(self) -> bool:
        """False if it was cut short because the store is closing or the process is ending."""
        until = time.monotonic() + self._rest_seconds
        while time.monotonic() < until:
            time.sleep(_POLL_SECONDS)
            if self._closing.is_set() or not threading.main_thread().is_alive():
                return False
        return True

    def _attempt(self, *, only_if_cheap: bool = False) -> None:
        """Never raises: the deletion has succeeded, and the debt stays on record."""
        try:
            size = self._database.used_bytes()
            if size <= CHEAP_BYTES or not only_if_cheap:
                self._scrub(size)
        except (StoreError, OSError) as error:
            _log.info("Scrubbing is put off. %s", error)

    def _scrub(self, size: int) -> None:
        deletions, vacuumed, scrubbed = self._progress()
        # Behind a reader, each VACUUM would only add a copy of the store to the WAL, so first see that it empties.
        if scrubbed == deletions or not self._database.empty_wal():
            return
        if vacuumed < deletions:
            self._check_room(size)
            self._database.vacuum()
            self._record(scrubbing.c.vacuumed, deletions)
            if not self._database.empty_wal():
                return
        self._record(scrubbing.c.scrubbed, deletions)

    def _check_room(self, size: int) -> None:
        """VACUUM writes two copies, and filling the disk would fail other writers."""
        if shutil.disk_usage(self._database.label).free < 2 * size:
            raise StoreError(f"Scrubbing {self._database.label} needs {2 * size:,} free bytes. Make room on its disk.")

    def _has_work(self) -> bool:
        try:
            return self.pending and not self._database.closed
        except StoreError:
            return False

    def _progress(self) -> tuple[int, int, int]:
        with self._database.reading() as connection:
            deletions, vacuumed, scrubbed = connection.execute(select(scrubbing)).one()
        return deletions, vacuumed, scrubbed

    def _record(self, step: Column[int], deletions: int) -> None:
        with self._database.writing(patience=1) as connection:
            connection.execute(update(scrubbing).where(step < deletions).values({step: deletions}))
