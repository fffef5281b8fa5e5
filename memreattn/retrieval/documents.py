"""Retrieval over documents that arrive with the query."""

import hashlib
import threading
from collections.abc import Sequence
from itertools import count

from memreattn.retrieval.pipeline import Pipeline
from memreattn.retrieval.ranking import SearchReading
from memreattn.settings import Settings
from memreattn.types import DOCUMENT, Message


class DocumentRetriever:
    """Keeps the last call's index, so that another query on the same documents costs only its own tokens."""

    def __init__(self, settings: Settings) -> None:
        self._pipeline = Pipeline(settings, reads_everything=True)
        self._index = self._pipeline.new_index()
        self._rows: dict[tuple[int, str], int] = {}
        self._next_row = count()
        self._lock = threading.Lock()

    def read(self, query: str, texts: Sequence[str], by_head: bool = False) -> SearchReading:
        asked = self._pipeline.query(query)
        with self._lock:
            self._hold(texts)
            return self._pipeline.read(self._index, asked, by_head=by_head)

    def _hold(self, texts: Sequence[str]) -> None:
        # The papers read documents in the order given. Otherwise the content decides, so a shuffle changes nothing.
        keeps_order = self._pipeline.settings.prompt == "paper"
        wanted = {(place if keeps_order else _digest(text), text) for place, text in enumerate(dict.fromkeys(texts))}
        self._pipeline.remove(self._index, {self._rows.pop(key) for key in self._rows.keys() - wanted})
        new = sorted(wanted - self._rows.keys())
        messages = [Message(DOCUMENT, text) for _, text in new]
        for key, message, derived in zip(new, messages, self._pipeline.indexer.derive(messages), strict=True):
            row = self._rows[key] = next(self._next_row)
            self._index.add(row, key[:1], message, derived)


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest())
