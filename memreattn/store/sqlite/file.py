"""Where a database file is, and who may read it."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from memreattn.errors import StoreError
from memreattn.store.sqlite.faults import NOT_A_STORE

IN_MEMORY = ":memory:"
_SMALLEST_DATABASE_BYTES = 512
_LOCATIONS = "Give a path, sqlite:///PATH or postgresql://USER@HOST/DATABASE."

# Closing any handle on a file drops all of this process's locks on it, so no thread may connect during a creation.
_creating = threading.Lock()


def file_of(location: str | None) -> Path | None:
    """The file named by a path, a URL or, given None, the default. None for a database in memory."""
    if location is None:
        location = str(user_data_path("memreattn", appauthor=False) / "memory.db")
    elif "://" in location:
        try:
            url = make_url(location)
        except (ArgumentError, ValueError):
            raise StoreError(f"The store's URL cannot be parsed. {_LOCATIONS}") from None
        if url.get_backend_name() != "sqlite":
            raise StoreError(f"{url.get_backend_name()} is not supported as a store. {_LOCATIONS}")
        if url.query or url.host:
            raise StoreError(f"A SQLite URL takes no host and no options. {_LOCATIONS}")
        location = url.database or IN_MEMORY
    if "\0" in location:
        raise StoreError(f"The store's path {location!r} holds a NUL. Choose another path.")
    return None if location == IN_MEMORY else Path(os.path.realpath(os.path.expanduser(location)))  # noqa: PTH111


def prepare(path: Path) -> None:
    """Create a missing file for its owner alone; SQLite gives the WAL the same permissions."""
    try:
        with suppress(FileExistsError):  # If the parent is a file, `touch` has the clearer error.
            path.parent.mkdir(mode=0o700, parents=True)
        with _creating, suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        size = path.stat().st_size
    except OSError as error:
        raise StoreError(f"Cannot open the store {path}: {error.strerror}. Choose another path.") from error
    if path.is_dir():
        raise StoreError(f"The store {path} is a folder. Name a file, such as {path / 'memory.db'}.")
    if not path.is_file() or 0 < size < _SMALLEST_DATABASE_BYTES:  # SQLite would overwrite a file of one byte.
        raise StoreError(f"The store {path} {NOT_A_STORE}")
