"""Which of a user's messages an operation is about: the one meaning of every filter."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, bindparam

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
        """All but `where`, which `accepts` decides, since databases disagree about comparing JSON."""
        column = messages.c
        found = [column.user == user]
        for name, allowed in (
            ("id", self.ids),
            ("session", self.sessions),
            ("role", self.roles),
            ("source", self.sources),
        ):
            if allowed is not None:
                # Escaped literals, as the number of bound parameters is limited.
                found.append(column[name].in_(bindparam(None, list(allowed), expanding=True, literal_execute=True)))
        if self.since:
            found.append(column.instant >= microseconds(self.since))
        if self.until:
            found.append(column.instant <= microseconds(self.until))
        if self.before:
            found.append(column.instant < microseconds(self.before))
        if self.since or self.until or self.before:
            found.append(column.time.is_not(None))
        return found

    def accepts(self, metadata_json: str | None) -> bool:
        if not self.where:
            return True
        metadata = json.loads(metadata_json or "{}")
        return all(key in metadata and _same(metadata[key], value) for key, value in self.where.items())


def _same(stored: object, wanted: object) -> bool:
    return stored == wanted and isinstance(stored, bool) == isinstance(wanted, bool)  # In Python, True == 1.
