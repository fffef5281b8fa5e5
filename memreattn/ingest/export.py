"""memreattn's own JSON Lines, which `add_file` reads back without loss."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from memreattn.errors import InputError
from memreattn.ingest.messages import fields_of
from memreattn.types import Message

MARK = "memreattn"
"""The key, holding the format's version, that tells `add_file` to take a record's ids and source as they are."""

VERSION = 1


def export_line(message: Message) -> str:
    """In ASCII, so that no terminal, pipe or locale can change it or be driven by it."""
    record = {field.name: getattr(message, field.name) for field in fields(message)}
    record["time"] = message.time and message.time.isoformat()
    return json.dumps({MARK: VERSION} | {key: value for key, value in record.items() if value not in (None, {}, False)})


def exported_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    if record[MARK] != VERSION:
        raise InputError(f"It is in export format {record[MARK]!r:.20}, and this is {VERSION}. Upgrade memreattn.")
    return fields_of(record)
