"""Clearing the bytes of deleted rows out of the database file, its WAL and the shelf.

`secure_delete` zeroes a row where it lies. That leaves the copies that page splits made, which only `VACUUM` removes,
and old versions of pages in the WAL, which only a truncating checkpoint removes.
"""

import logging
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Column, select, update

from memreattn.errors import StoreError
from memreattn.store.schema import scrubbing
from memreattn.store.sqlite.database import Database
from memreattn.store.sqlite.shelf import sweep

CHEAP_BYTES = 4 << 20
"""A store up to this size is scrubbed before the call that deleted returns."""

_VACUUM_BYTES_PER_SECOND = 100e6
_LULL_FACTOR, _LONGEST_WAIT_FACTOR = 3, 30  # Times the VACUUM's expected duration.
_RETRY_SECONDS = 0.5
_POLL_SECONDS = 0.1
_LAST_ATTEMPTS = 5

_log = logging.getLogger(__name__)


class Scrubber:
    """Does the scrubbing that the `scrubbing` table says is owed, by any process. Every step is safe to repeat."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_seen_pending = False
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
        """Scrub now if that is cheap and nobody is in the way, and otherwise soon, in the background.

        The shelf is always swept now.
        """
        with _putting_off_on_failure():
            sweep(self._database)
        if self._has_work():
            with _putting_off_on_failure():
                if self._database.used_bytes() <= CHEAP_BYTES:
                    self._scrub()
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
        with _putting_off_on_failure():
            sweep(self._database)  # The process that deleted may have been killed before its own sweep.
        while True:
            if not self._is_ending():
                self._closing.wait(_RETRY_SECONDS)
            with _putting_off_on_failure():
                # This alone clears all but the copies that splits made, and needs no lull.
                if self._database.empty_wal():
                    self._await_lull()
                    self._scrub()
            if self._is_ending():
                last_attempts -= 1
            with self._lock:
                if not self._has_work() or not last_attempts:
                    self._worker = None
                    return
            time.sleep(_POLL_SECONDS)

    def _await_lull(self) -> None:
        """Writers wait out a VACUUM. So the longer it will take, the longer a lull it waits for, up to a limit."""
        started = time.monotonic()
        deletions, vacuumed, _ = self._progress()
        work_seconds = self._database.used_bytes() / _VACUUM_BYTES_PER_SECOND if vacuumed < deletions else 0
        while (
            not self._is_ending()
            and time.monotonic() - started < _LONGEST_WAIT_FACTOR * work_seconds
            and self._database.seconds_since_write() < _LULL_FACTOR * work_seconds
        ):
            time.sleep(_POLL_SECONDS)

    def _is_ending(self) -> bool:
        return self._closing.is_set() or not threading.main_thread().is_alive()

    def _scrub(self) -> None:
        deletions, vacuumed, scrubbed = self._progress()
        # Behind a reader, each VACUUM would only add a copy of the store to the WAL, so first see that it empties.
        if scrubbed == deletions or not self._database.empty_wal():
            return
        if vacuumed < deletions:
            self._check_room()
            self._database.vacuum()
            self._record(scrubbing.c.vacuumed, deletions)
            if not self._database.empty_wal():
                return
        sweep(self._database)  # Nothing counts as scrubbed while one of its pages is left.
        self._record(scrubbing.c.scrubbed, deletions)

    def _check_room(self) -> None:
        """VACUUM writes two copies, and filling the disk would fail other writers."""
        needed = 2 * self._database.used_bytes()
        if shutil.disk_usage(self._database.label).free < needed:
            raise StoreError(f"Scrubbing {self._database.label} needs {needed:,} free bytes. Make room on its disk.")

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
        with self._database.writing(None, patience=1) as connection:
            connection.execute(update(scrubbing).where(step < deletions).values({step: deletions}))


@contextmanager
def _putting_off_on_failure() -> Iterator[None]:
    """The deletion itself has succeeded, and the debt stays on record."""
    try:
        yield
    except (StoreError, OSError) as error:
        _log.info("Scrubbing is put off. %s", error)
