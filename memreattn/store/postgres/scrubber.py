"""What can be known of deleted rows' bytes on a server."""

from contextlib import suppress

from sqlalchemy import select

from memreattn.errors import StoreError
from memreattn.store.postgres.database import Database
from memreattn.store.schema import scrubbing


class Scrubber:
    """A client can neither clear the server's files and log nor see into them, so a debt is never called paid."""

    def __init__(self, database: Database) -> None:
        self._database, self._any_deleted = database, False

    @property
    def pending(self) -> bool:
        """Once the database is closed, what was last seen."""
        if not self._any_deleted and not self._database.closed:
            with self._database.reading() as connection:
                self._any_deleted = connection.execute(select(scrubbing.c.deletions)).scalar_one() > 0
        return self._any_deleted

    def catch_up(self) -> None:
        with suppress(StoreError):  # The deletion itself has succeeded.
            self._any_deleted = self.pending

    def catch_up_later(self) -> None:
        """There is no background work."""

    def close(self) -> None:
        """There is no work in hand."""
