"""What a JSON record is: a message, a conversation of some product's, or a list of those."""

import reprlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import IO, Any

from memreattn.errors import InputError
from memreattn.ingest.chat_exports import chatgpt_entries, claude_entries, is_chatgpt, is_claude
from memreattn.ingest.drafts import Broken, Draft, Entry
from memreattn.ingest.export import MARK, exported_fields
from memreattn.ingest.fields import by_field
from memreattn.ingest.identity import digest
from memreattn.ingest.json_stream import json_records
from memreattn.ingest.messages import fields_of, to_label
from memreattn.types import Skipped

_LIST_KEYS = ("messages", "conversations", "conversation", "turns", "history", "chats", "data")


def json_entries(text: IO[str]) -> Iterator[Entry]:
    reader = _Reader()
    for record in json_records(text, stands_alone=_is_conversation):
        if isinstance(record, Broken):
            yield record
        else:
            session = f"list {record.list_number + 1}" if record.list_number else None
            yield from reader.entries(record.value, record.position, {"session": session})


def message_entry(record: object, position: str, shared: Mapping[str, Any]) -> Entry:
    """`shared` holds what its conversation says for all of its messages."""
    try:
        fields = fields_of(record, unknown_items=False)
    except InputError as error:
        return Broken(position, str(error))
    if not fields["content"].strip():
        return Skipped(position, "It has no text.")
    fields |= {"time": _spelt_time(fields), "source": None}
    return Draft(position, fields | {key: value for key, value in shared.items() if fields.get(key) in (None, "")})


class _Reader:
    """Reads one file's records."""

    def __init__(self) -> None:
        self._openings: Counter[str] = Counter()

    def entries(self, record: Any, position: str, shared: Mapping[str, Any], depth: int = 0) -> Iterator[Entry]:
        try:
            if isinstance(record, dict) and MARK in record:
                yield Draft(position, exported_fields(record), ids="exact")
            elif is_chatgpt(record):
                yield from chatgpt_entries(record, position)
            elif is_claude(record):
                yield from claude_entries(record, position)
            elif depth < 3 and (items := _items(record)) is not None:
                shared = self._shared(record, items)
                for number, item in enumerate(items, start=1):
                    kind = "conversation" if _is_conversation(item) else "message"
                    yield from self.entries(item, f"{position}, {kind} {number}", shared, depth + 1)
            elif _is_manifest(record):
                yield Broken(position, "It only lists an export's download links. Download the files, and add those.")
            else:
                yield message_entry(record, position, shared)
        except InputError as error:
            yield Broken(position, str(error))
        except (AttributeError, TypeError):  # Some field of an export has a type that it never has.
            yield Broken(position, f"{reprlib.repr(record)} is not laid out like the conversations of an export.")

    def _shared(self, conversation: Any, items: list[Any]) -> dict[str, Any]:
        fields = by_field(_labels(conversation)) if isinstance(conversation, dict) else {}
        name = to_label(fields.get("session"), "session") or to_label(fields.get("id"), "id")
        return {"session": name or self._name_by_opening(items), "time": _spelt_time(fields)}

    def _name_by_opening(self, items: list[Any]) -> str:
        """Not by its number, which changes when a newer conversation is put before it."""
        turns = (by_field(item) if isinstance(item, dict) else {"content": item} for item in items)
        said = (turn for turn in turns if "system" not in str(turn.get("role") or turn.get("speaker")).lower())
        opening = digest(next(said, {}).get("content"))[:6]
        self._openings[opening] += 1
        return f"chat-{opening}-{self._openings[opening]}"


def _items(record: Any) -> list[Any] | None:
    if isinstance(record, list):
        return record
    if isinstance(record, dict) and "role" not in record and not by_field(record).keys() >= {"speaker", "content"}:
        lists = {key.lower(): value for key, value in record.items() if isinstance(value, list)}
        return next((lists[key] for key in _LIST_KEYS if key in lists), None)
    return None


def _labels(conversation: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in conversation.items() if not isinstance(value, list | dict)}


def _is_conversation(record: Any) -> bool:
    return isinstance(record, dict) and (is_chatgpt(record) or is_claude(record) or _items(record) is not None)


def _is_manifest(record: Any) -> bool:
    if not isinstance(record, dict) or "content" in by_field(record) or "role" in record:
        return False
    listed = [record, *(item for value in record.values() if isinstance(value, list) for item in value)]
    links = (key.lower() for item in listed if isinstance(item, dict) for key in item)
    return any("url" in key and ("export" in key or "download" in key) for key in links)


def _spelt_time(fields: Mapping[str, Any]) -> object:
    """A spreadsheet often has the day in one column and the hour in another."""
    day, time = fields.get("date"), fields.get("time")
    if day and isinstance(time, str) and ":" in time[:3]:
        return f"{day} {time}"
    return day if time in (None, "") else time
