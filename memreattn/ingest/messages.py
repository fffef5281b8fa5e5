"""One caller's message, checked and normalised."""

import dataclasses
import json
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from memreattn.errors import InputError
from memreattn.ingest.fields import by_field, usual_role
from memreattn.ingest.parts import as_plain, is_tool_result, text_of, tool_calls_text
from memreattn.ingest.text import clean_text, json_text
from memreattn.limits import MESSAGE_CHARACTERS
from memreattn.times import TimeLike, to_time
from memreattn.types import DOCUMENT, Message

MessageLike = str | Message | Mapping[str, Any] | BaseModel

# The OpenAI Agents SDK gives this one id to every item that came through Chat Completions.
_NOT_AN_ID = "__fake_id__"
_KNOWN_ITEMS = ("_call", "_call_output", "reasoning")
_BESIDE_CONTENT = {"tool_calls", "function_call", "refusal", "audio"}
_OWN_KEYS = {"role", "content", "name", "id", "time", "session", "metadata"}
_OWN_ROLES = "user", "assistant", "system", "tool"


def to_messages(
    given: MessageLike | Iterable[MessageLike], *, session: str | None = None, time: TimeLike | None = None
) -> list[Message]:
    """One message or many. `session` and `time` go to those that have none of their own."""
    is_one = isinstance(given, str | bytes | Mapping | BaseModel) or not isinstance(given, Iterable)
    many: Any = [given] if is_one else given
    messages = []
    for number, one in enumerate(many, start=1):
        try:
            messages.append(from_fields(fields_of(one), session=session, time=time))
        except InputError as error:
            raise InputError(f"Message {number}: {error}") from None
    return messages


def to_document(text: str, **details: Any) -> Message:
    if not isinstance(text, str):
        raise InputError(f"A document's text must be a string, not {type(text).__name__}. For a file, use add_file.")
    return from_fields({"role": DOCUMENT, "content": text, **details})


def fields_of(given: object, *, unknown_items: bool = True) -> dict[str, Any]:
    """A message of any shape under `Message`'s field names, with its role settled and its content as text.

    With `unknown_items`, any `type` makes a dict a message. In a file it does not: settings and keys have one too.
    """
    if isinstance(given, str):
        return {"role": "user", "content": given}
    if type(given) is dict and _is_settled(given):
        return given.copy()
    if isinstance(given, Message):
        given = {field.name: getattr(given, field.name) for field in dataclasses.fields(given)}
    record = as_plain(given)
    if isinstance(record, Mapping):
        fields = by_field(record)
        kind = record.get("type")
        if isinstance(kind, str) and usual_role(kind) and "content" in fields and not fields.get("role"):
            fields["role"] = kind
        if fields.get("role") or fields.get("speaker"):
            if "content" in fields or record.keys() & _BESIDE_CONTENT:
                return fields | _who(fields) | {"content": _said(fields.get("content"), record)}
        elif isinstance(kind, str) and kind != "message" and (unknown_items or kind.endswith(_KNOWN_ITEMS)):
            return _item(record, fields)
    raise InputError(f"{reprlib.repr(given)} is not a message. Give a string, or a dict with 'role' and 'content'.")


def from_fields(fields: Mapping[str, Any], *, session: str | None = None, time: TimeLike | None = None) -> Message:
    if (length := len(fields["content"])) > MESSAGE_CHARACTERS:
        raise InputError(f"The text has {length:,} characters, and the limit is {MESSAGE_CHARACTERS:,}. Split it.")
    if len(fields) == 2 and session is None and time is None:  # Only a role and its text.
        return Message(fields["role"], clean_text(fields["content"]))
    when = time if fields.get("time") is None else fields["time"]
    id_ = to_label(fields.get("id"), "id")
    return Message(
        role=fields["role"],
        content=clean_text(fields["content"]),
        name=to_label(fields.get("name"), "name"),
        id=None if id_ == _NOT_AN_ID else id_,
        time=None if when is None else to_time(when),
        metadata=_metadata(fields.get("metadata")),
        session=to_label(fields.get("session"), "session") or to_label(session, "session"),
        source=to_label(fields.get("source"), "source"),
        title=to_label(fields.get("title"), "title"),
        pinned=fields.get("pinned") is True,
    )


def to_label(value: object, what: str) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | int):
        raise InputError(f"The {what} {reprlib.repr(value)} must be a string.")
    return clean_text(str(value)) or None


def _is_settled(record: dict[Any, Any]) -> bool:
    """Most messages arrive as they are stored, and need no second look."""
    return record.get("role") in _OWN_ROLES and isinstance(record.get("content"), str) and record.keys() <= _OWN_KEYS


def _who(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A word that is not a usual role is the speaker's name. Given as the role, it is also a role of its own."""
    speaker, name = fields.get("speaker"), fields.get("name")
    if isinstance(speaker, Mapping):
        speaker = speaker.get("name") or speaker.get("username") or speaker.get("role") or speaker.get("id")
    role = (to_label(fields.get("role"), "role") or "").strip()
    speaker = (to_label(speaker, "speaker") or "").strip()
    if speaker and not usual_role(speaker):
        name = name or speaker
    if role != role.lower() and not usual_role(role):
        name = name or role
    role = usual_role(role) or role.lower() or usual_role(speaker) or "user"
    parts = fields.get("content")
    if role == "user" and isinstance(parts, list) and parts and all(map(is_tool_result, parts)):
        role = "tool"
    return {"role": role, "name": name}


def _said(content: object, record: Mapping[str, Any]) -> str:
    if record.keys().isdisjoint(_BESIDE_CONTENT):
        return text_of(content)
    audio = as_plain(record.get("audio"))
    spoken = audio.get("transcript") if isinstance(audio, Mapping) else None
    pieces = text_of(content), text_of(spoken), text_of(record.get("refusal")), tool_calls_text(record)
    return "\n".join(filter(None, pieces))


def _item(item: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """An item of OpenAI's Responses that has no role: a call, its output, reasoning or a kind not yet known."""
    if item["type"] == "item_reference":
        return {"role": "assistant", "content": ""}  # With its id, it would replace the item that it refers to.
    kept = {field: fields.get(field) for field in ("id", "time", "session", "metadata")}
    return kept | {"role": "tool" if is_tool_result(item) else "assistant", "content": text_of(item)}


def _metadata(value: object) -> dict[str, Any]:
    if value is None:
        return {}
    try:
        if isinstance(value, Mapping):
            copy: dict[str, Any] = json.loads(clean_text(json_text(dict(value))))
            return copy
    except InputError:
        raise
    except (TypeError, ValueError):
        pass
    raise InputError(f"The metadata {reprlib.repr(value)} must be a dict of JSON values.")
