"""A file's messages."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memreattn.errors import InputError
from memreattn.ingest.export import MARK, export_line
from memreattn.ingest.messages import to_document, to_message
from memreattn.types import Message, Skipped


class FileImport:
    """Iterates over the messages in a file. `skipped` is complete once the iteration has ended."""

    def __init__(self, path: Path, *, session: str | None = None, progress: bool = True) -> None:
        self.source = str(path.expanduser().resolve())
        self.skipped: list[Skipped] = []
        self._path, self._session = Path(self.source), session
        self._scope = f"{path.name}@{_digest(self.source)[:6]}"

    def __iter__(self) -> Iterator[Message]:
        try:
            text = self._path.read_text("utf-8-sig")
            if self._path.suffix not in (".json", ".jsonl"):
                yield to_document(
                    text, title=self._path.stem, id=self._scope, source=self.source, session=self._session
                )
                return
            lines = text.split("\n")
            records = json.loads(text) if self._path.suffix == ".json" else [json.loads(x) for x in lines if x.strip()]
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {self._path}: {error}") from error
        repeats: Counter[str] = Counter()
        for record in records:
            message = to_message(record)
            if MARK in record:
                yield message
                continue
            digest = _digest(export_line(message))
            repeats[digest] += 1
            id_ = message.id or f"{digest}-{repeats[digest]}"
            session = f"{self._scope}:{message.session}" if message.session else self._session or self._scope
            yield replace(message, id=f"{self._scope}:{id_}", session=session, source=self.source)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
