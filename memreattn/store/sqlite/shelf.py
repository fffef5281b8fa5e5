"""Prefilled pages on disk, which give away their text and so must go when it does.

No lock is needed. A writer makes its file and then looks for its messages; `forget` deletes messages and then sweeps
the files. So either the writer misses a message, or the sweep meets the file.
"""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select
from xxhash import xxh3_64

from memreattn.errors import StoreError
from memreattn.store.rows import batches
from memreattn.store.schema import messages
from memreattn.store.sqlite.cache_folder import cache_folder, writable_cache_folder
from memreattn.store.sqlite.database import Database
from memreattn.store.sqlite.page_file import Label, file_size, read_label, read_page, write_page

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

RESERVED_BYTES = 1 << 30
"""Of the disk's free room, which the shelf leaves to others."""

# A file moves from the first folder to the second, so whoever goes through them in this order cannot miss it.
_FOLDERS = "writing", "pages"
_SUFFIX = ".page"


class Shelf:
    """Pages by `key` and by the `rows` of their messages, within a budget of bytes. Processes and threads share it.

    It is only a cache: no method raises for a fault of the disk.
    """

    def __init__(self, database: Database, writing: Path, pages: Path, capacity_bytes: int) -> None:
        self.capacity_bytes = capacity_bytes
        self._database, self._writing, self._pages = database, writing, pages

    def get(self, key: str, rows: Sequence[int]) -> memoryview | None:
        """The pieces that were put, joined, in a writable buffer of the caller's own."""
        path, data = self._path(key, rows), None
        with suppress(OSError), path.open("rb") as file:
            if (data := read_page(file)) is None:
                path.unlink()
            else:
                _mark_used(path)
        return data

    def put(self, key: str, rows: Sequence[int], pieces: Sequence["ReadableBuffer"]) -> bool:
        """Whole or not at all: False if there is no room, or a message is gone. Each piece must be contiguous."""
        held, views = sorted({*rows}), [memoryview(piece) for piece in pieces]
        size = file_size(held, views)
        if size > self.capacity_bytes:
            return False
        draft = self._writing / (secrets.token_hex(16) + _SUFFIX)
        try:
            with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.truncate(size)  # So that other writers count it from now on.
                seal = _seal(held, _digests(self._database, held))
                if seal is None or not self._make_room(draft, size):
                    return False
                write_page(file, held, seal, views)
            _mark_used(draft)
            draft.replace(self._path(key, rows))
        except (OSError, StoreError):
            return False
        finally:
            with suppress(OSError):
                draft.unlink()
        return True

    def discard(self, key: str, rows: Sequence[int]) -> None:
        with suppress(OSError):
            self._path(key, rows).unlink()

    def _path(self, key: str, rows: Sequence[int]) -> Path:
        name = hashlib.sha256(" ".join([key, *map(str, sorted({*rows}))]).encode()).hexdigest()
        return self._pages / (name[:32] + _SUFFIX)

    def _make_room(self, draft: Path, size: int) -> bool:
        """Least recently used goes first, and with it in time the drafts of killed writers."""
        others = []
        for entry in (*_files(self._writing), *_files(self._pages)):
            with suppress(FileNotFoundError):
                if entry.name != draft.name:
                    others.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        used = sum(length for _, length, _ in others)
        excess = size - min(self.capacity_bytes - used, shutil.disk_usage(self._pages).free - RESERVED_BYTES)
        for _, length, path in sorted(others):
            if excess <= 0:
                break
            Path(path).unlink(missing_ok=True)
            excess -= length
        return excess <= 0


def open_shelf(database: Database, capacity_bytes: int) -> Shelf | None:
    writing, pages = (database.path and writable_cache_folder(database.path, name) for name in _FOLDERS)
    return Shelf(database, writing, pages, capacity_bytes) if writing and pages else None


def sweep(database: Database) -> None:
    """Remove every page whose messages the store does not hold, word for word: it may be another store by now."""
    if not (folder := database.path and cache_folder(database.path)):
        return
    for name in _FOLDERS:
        labels = {path: _label(path) for path in map(Path, _files(folder / name))}
        digests = _digests(database, {row for label in labels.values() if label for row in label.rows})
        for path, label in labels.items():
            if not label or label.seal != _seal(label.rows, digests):
                path.unlink(missing_ok=True)


def _label(path: Path) -> Label | None:
    with suppress(OSError), path.open("rb") as file:
        return read_label(file)
    return None


def _files(folder: Path) -> Iterator[os.DirEntry[str]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        yield from (entry for entry in entries if entry.name.endswith(_SUFFIX))


def _digests(database: Database, rows: Collection[int]) -> dict[int, bytes]:
    """Of each message that exists, over all that a page may show of it."""
    column = messages.c
    query = select(column.row, column.user, column.time, column.role, column.name, column.title, column.content)
    with database.reading() as connection:
        return {
            row: xxh3_64("\0".join(map(str, shown)).encode()).digest()
            for batch in batches(rows)
            for row, *shown in connection.execute(query.where(column.row.in_(batch)))
        }


def _seal(rows: Sequence[int], digests: dict[int, bytes]) -> int | None:
    return xxh3_64(b"".join(digests[row] for row in rows)).intdigest() if digests.keys() >= {*rows} else None


def _mark_used(path: Path) -> None:
    now = time.time_ns()  # Left to itself, the kernel gives many files the same time.
    os.utime(path, ns=(now, now))
