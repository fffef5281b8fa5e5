"""From a store's location to its kind of database."""

from pathlib import Path

from memreattn.store import postgres, sqlite

Database = sqlite.Database | postgres.Database
Scrubber = sqlite.Scrubber | postgres.Scrubber


def file_of(location: str | None) -> Path | None:
    """The file named by a path, a URL or, given None, the default. None for a database in memory or on a server."""
    return None if location and postgres.is_postgres(location) else sqlite.file_of(location)


def open_database(location: str | None) -> tuple[Database, Scrubber]:
    if location and postgres.is_postgres(location):
        server = postgres.Database(location)
        return server, postgres.Scrubber(server)
    file = sqlite.Database(location)
    return file, sqlite.Scrubber(file)
