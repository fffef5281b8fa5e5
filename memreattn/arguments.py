"""Checks on what callers pass to `Memory` and `Reranker`."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, TypedDict

from memreattn.errors import InputError
from memreattn.ingest import MessageLike, clean_text, to_messages
from memreattn.store import Selection
from memreattn.times import TimeLike, to_time
from memreattn.types import Message

_MORE_THAN_ANY_COUNT = 2**62  # And still an integer to a database.


class SearchOptions(TypedDict, total=False):
    """What `search`, `context`, `ask` and `read` all take."""

    since: TimeLike | None
    until: TimeLike | None
    """Inclusive, like `since`. A day with no hour includes that whole day."""
    sessions: str | Iterable[str] | None
    roles: str | Iterable[str] | None
    where: Mapping[str, Any] | None
    """Values that the metadata must have."""
    now: TimeLike | None
    """The moment from which "last week" is counted, and the answerer's date."""
    history: Iterable[MessageLike] | None
    """The chat's recent messages. They inform the query and never come back as hits."""


class Request:
    """A query and its options, checked before any model is loaded."""

    def __init__(self, query: str, options: SearchOptions) -> None:
        if unknown := options.keys() - SearchOptions.__annotations__.keys():
            raise InputError(
                f"Unknown option {min(unknown)!r}. The options are {', '.join(SearchOptions.__annotations__)}."
            )
        roles = names(options.get("roles"))
        self.query = checked_query(query)
        self.history: list[Message] = to_messages(options.get("history") or [])
        self.now = optional_time(options.get("now")) or datetime.now().astimezone()
        self.selection = Selection(
            since=optional_time(options.get("since")),
            until=optional_time(options.get("until"), end_of_day=True),
            sessions=names(options.get("sessions")),
            roles=roles and [role.lower() for role in roles],
            where=checked_where(options.get("where")),
        )


def checked_query(query: str) -> str:
    if not isinstance(query, str):
        raise InputError(f"The query must be a string, not {type(query).__name__}.")
    if not (query := clean_text(query).strip()):
        raise InputError("The query is empty. Give a question or some words to look for.")
    return query


def checked_count(name: str, value: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 0:
        raise InputError(f"{name} must be a whole number, 0 or more, not {value!r:.80}.")
    return min(int(value), _MORE_THAN_ANY_COUNT)


def checked_where(where: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f"where must be a dict of metadata values, such as {{'topic': 'pets'}}, not {where!r:.80}.")
    return where or None


def names(given: str | Iterable[str] | None) -> list[str] | None:
    """One name or several, spelt as the store spells them."""
    if given is None:
        return None
    several = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    return [clean_text(str(name)) for name in several]


def optional_time(value: TimeLike | None, *, end_of_day: bool = False) -> datetime | None:
    return None if value is None else to_time(value, end_of_day=end_of_day)
