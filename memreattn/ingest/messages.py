"""One caller's message, checked and normalised."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from memreattn.errors import InputError
from memreattn.ingest.text import clean_text
from memreattn.times import TimeLike, to_time
from memreattn.types import DOCUMENT, Message

MessageLike = str | Message | Mapping[str, Any]


def to_messages(
    given: MessageLike | Iterable[MessageLike], *, session: str | None = None, time: TimeLike | None = None
) -> list[Message]:
    """One message or many. `session` and `time` go to those that have none of their own."""
    many = [given] if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable) else given
    messages = []
    for number, one in enumerate(many, start=1):
        try:
            messages.append(to_message(one, session=session, time=time))
        except InputError as error:
            raise InputError(f"Message {number}: {error}") from None
    return messages


def to_document(text: str, **details: Any) -> Message:
    return to_message({"role": DOCUMENT, "content": text, **details})


def to_message(given: object, *, session: str | None = None, time: TimeLike | None = None) -> Message:
    if isinstance(given, str):
        given = {"role": "user", "content": given}
    elif isinstance(given, Message):
        given = {field.name: getattr(given, field.name) for field in fields(given)}
    if not isinstance(given, Mapping) or not isinstance(given.get("content"), str) or not given.get("role"):
        raise InputError(f"{given!r:.80} is not a message. Give a string, or a dict with 'role' and text 'content'.")
    when = time if given.get("time") is None else given["time"]
    return Message(
        role=clean_text(str(given["role"])).lower(),
        content=clean_text(given["content"]),
        name=_label(given.get("name"), "name"),
        id=_label(given.get("id"), "id"),
        time=None if when is None else to_time(when),
        metadata=_metadata(given.get("metadata")),
        session=_label(given.get("session"), "session") or _label(session, "session"),
        source=_label(given.get("source"), "source"),
        title=_label(given.get("title"), "title"),
    )


def _label(value: object, what: str) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | int):
        raise InputError(f"The {what} {value!r:.80} must be a string.")
    return clean_text(str(value)) or None


def _metadata(value: object) -> dict[str, Any]:
    if value is None:
        return {}
    try:
        if isinstance(value, Mapping):
            copy: dict[str, Any] = json.loads(clean_text(json.dumps(dict(value), ensure_ascii=False, allow_nan=False)))
            return copy
    except (TypeError, ValueError, RecursionError):
        pass
    raise InputError(f"The metadata {value!r:.80} must be a dict of JSON values.")
