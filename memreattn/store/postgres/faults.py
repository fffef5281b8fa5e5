"""PostgreSQL's error codes, as causes and remedies."""

from sqlalchemy.exc import DataError, DBAPIError, OperationalError

from memreattn.errors import StoreError

BUSY = "is held by other writers. Let them finish, or stop them, and try again."

_UNREACHABLE = (
    "cannot be reached. Check the URL, the password and the server, then try again. "
    "A write that was under way has happened whole or not at all."
)
_PRIVILEGES = "Give its role the right to create and write tables, in a database or schema of its own."
_MEANINGS = {
    "25006": "is read-only. To write, connect to the primary server.",
    "3F000": f"has no schema to work in. {_PRIVILEGES}",
    "42501": f"may not be used by this role. {_PRIVILEGES}",
    "53100": "cannot grow: its disk is full. Nothing stored was lost. Make room and try again.",
    "54000": "cannot index a name that long. Keep a user's name and an id under 2,600 bytes together.",
    "55P03": BUSY,
    "57014": "cancelled the statement. Raise the server's statement_timeout, or try again.",
}


def explain(error: DBAPIError, label: str) -> StoreError:
    if not (meaning := _MEANINGS.get(getattr(error.orig, "sqlstate", ""))):
        if isinstance(error, OperationalError) or error.connection_invalidated:
            meaning = _UNREACHABLE
        elif isinstance(error, DataError):
            meaning = "cannot hold a value that was given. Choose a name with no NUL in it."
        else:
            meaning = "cannot be used. Check the URL's options, and that no other program has altered it."
    headline = str(error.orig).partition("\n")[0]  # The details under it may quote a message.
    return StoreError(f"The store {label} {meaning} (PostgreSQL: {headline})")
