"""What holds for connections to any kind of database."""

import os
from weakref import WeakSet

from sqlalchemy import Engine

from memreattn.errors import StoreError

PATIENCE_SECONDS = 600.0
"""How long a writer waits for its turn."""

_engines: WeakSet[Engine] = WeakSet()


def closed_error(label: str) -> StoreError:
    return StoreError(f"The store {label} is closed. Open a new Memory.")


def close_before_forks(engine: Engine) -> None:
    """A child would share its parent's sockets, or have its SQLite connections without their locks."""
    _engines.add(engine)


def _close_idle_connections() -> None:
    for engine in _engines:
        engine.dispose()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_idle_connections)
