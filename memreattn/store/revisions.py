"""The counters by which every process learns of writes and deletions."""

import hashlib
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from memreattn.store.schema import scrubbing, users

_COUNTERS = select(users.c.writes, users.c.removals, users.c.arrivals).where(users.c.digest == bindparam("digest"))


class Counters(NamedTuple):
    writes: int = 0
    removals: int = 0
    arrivals: int = 0


def counters_of(connection: Connection, user: str) -> Counters:
    return Counters(*connection.execute(_COUNTERS, {"digest": digest(user)}).first() or ())


def record_write(connection: Connection, user: str, *, added: int = 0, removed: bool = False) -> None:
    """Move the user's revision. A removal also records, in the same transaction, that scrubbing is owed."""
    old = counters_of(connection, user)
    new = Counters(old.writes + 1, old.removals + removed, old.arrivals + added)._asdict()
    if old.writes:
        connection.execute(update(users).where(users.c.digest == digest(user)), new)
    else:
        connection.execute(insert(users), new | {"digest": digest(user)})
    if removed:
        connection.execute(update(scrubbing).values(deletions=scrubbing.c.deletions + 1))


def digest(user: str) -> str:
    return hashlib.sha256(user.encode()).hexdigest()
