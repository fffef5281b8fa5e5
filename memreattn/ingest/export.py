"""memreattn's own JSON Lines, which `add_file` reads back without loss."""

import json
from dataclasses import asdict

from memreattn.types import Message

MARK = "memreattn"
"""The key, holding the format's version, that tells `add_file` to take a record's ids and source as they are."""


def export_line(message: Message) -> str:
    record = asdict(message) | {"time": message.time and message.time.isoformat()}
    return json.dumps({MARK: 1} | {key: value for key, value in record.items() if value not in (None, {})})
