"""SQLite's result codes, as causes and remedies."""

import sqlite3

from sqlalchemy.exc import DBAPIError

from memreattn.errors import StoreError

NOT_A_STORE = "is not a memreattn store, and was not changed. Choose another path; to import this file, add it."

_PERMISSIONS = "Check the permissions of the file, of its folder, and of any -wal and -shm files beside it."
_MEANINGS = {
    sqlite3.SQLITE_NOTADB: NOT_A_STORE,
    sqlite3.SQLITE_READONLY: f"is read-only. {_PERMISSIONS}",
    sqlite3.SQLITE_CANTOPEN: f"cannot be opened. {_PERMISSIONS}",
    sqlite3.SQLITE_FULL: "cannot grow: its disk is full. Nothing stored was lost. Make room and try again.",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check that its disk has room, within any quota, and is sound.",
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore a backup, or run the sqlite3 shell's .recover on a copy.",
    sqlite3.SQLITE_BUSY: "is held by another writer. Let that one finish, or stop it, and try again.",
}


def is_busy(error: DBAPIError) -> bool:
    return _primary_code(error) == sqlite3.SQLITE_BUSY


def explain(error: DBAPIError, label: str) -> StoreError:
    meaning = _MEANINGS.get(_primary_code(error), "cannot be used. Check that no other program has altered it.")
    return StoreError(f"The store {label} {meaning} (SQLite: {error.orig})")


def _primary_code(error: DBAPIError) -> int:
    extended: int = getattr(error.orig, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    return extended & 0xFF
