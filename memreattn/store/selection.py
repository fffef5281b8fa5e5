"""Which of a user's messages an operation is about: the one meaning of every filter."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Row

from memreattn.store.rows import BATCH_ROWS
from memreattn.store.schema import messages
from memreattn.times import microseconds


@dataclass(frozen=True)
class Selection:
    """A message is selected if it meets every condition that is set. An undated one meets no condition on time."""

    ids: Sequence[str] | None = None
    sessions: Sequence[str] | None = None
    roles: Sequence[str] | None = None
    sources: Sequence[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    before: datetime | None = None
    where: Mapping[str, Any] | None = None

    @property
    def is_everything(self) -> bool:
        return all(getattr(self, condition.name) is None for condition in fields(self))

    def conditions(self, user: str) -> list[ColumnElement[bool]]:
        """What the database can decide. `accepts` decides the rest."""
        column = messages.c
        found = [column.user == user]
        found += [column[name].in_(allowed) for name, allowed in self._allowed.items() if name not in self._long_lists]
        if self.since:
            found.append(column.instant >= microseconds(self.since))
        if self.until:
            found.append(column.instant <= microseconds(self.until))
        if self.before:
            found.append(column.instant < microseconds(self.before))
        if self.since or self.until or self.before:
            found.append(column.time.is_not(None))
        return found

    def accepts(self, row: Row[Any]) -> bool:
        """Decides lists too long for a statement, and `where`, since databases disagree about comparing JSON."""
        if any(getattr(row, name) not in self._allowed[name] for name in self._long_lists):
            return False
        if not self.where:
            return True
        metadata = json.loads(row.metadata or "{}")
        return all(key in metadata and _same(metadata[key], value) for key, value in self.where.items())

    @property
    def columns(self) -> list[ColumnElement[Any]]:
        """Those that `accepts` reads."""
        return [messages.c[name] for name in self._long_lists + ["metadata"] * bool(self.where)]

    @cached_property
    def _allowed(self) -> dict[str, set[str]]:
        lists = {"id": self.ids, "session": self.sessions, "role": self.roles, "source": self.sources}
        return {name: set(values) for name, values in lists.items() if values is not None}

    @cached_property
    def _long_lists(self) -> list[str]:
        return [name for name, allowed in self._allowed.items() if len(allowed) > BATCH_ROWS]


def _same(stored: object, wanted: object) -> bool:
    return stored == wanted and isinstance(stored, bool) == isinstance(wanted, bool)  # In Python, True == 1.
