"""The costly part of indexing: from a message to its chunks and their vectors, in a form that can be kept."""

import hashlib
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memreattn.index.chunking import chunk_spans
from memreattn.index.embedder import Embedder
from memreattn.models import ChatTokenizer
from memreattn.types import Message, speaker_label

_VERSION = 1  # Raise it when the same settings would give other chunks, vectors or bytes.
_CHUNKS_AT_A_TIME = 512

Derived = NDArray[np.void]
"""A record for each chunk of a message: `start`, `end`, `tokens` (its speaker included) and `vector`."""


@dataclass(frozen=True)
class Indexer:
    tokenizer: ChatTokenizer
    chunk_tokens: int
    embedder: Embedder | None

    @property
    def dimension(self) -> int:
        return self.embedder.dimension if self.embedder else 0

    @property
    def recipe(self) -> str:
        """Names everything that derived data depends on, besides its message."""
        parts = _VERSION, self.tokenizer.fingerprint, self.chunk_tokens, self.embedder and self.embedder.fingerprint
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def derive(self, messages: Sequence[Message], advance: Callable[[int], object] = int) -> list[Derived]:
        """One array for each message. `advance` is told how many more characters are done."""
        spans = [list(chunk_spans(message.content, self.tokenizer, self.chunk_tokens)) for message in messages]
        chunks = [(message, *span) for message, own in zip(messages, spans, strict=True) for span in own]
        records = np.zeros(len(chunks), self._record)
        for first in range(0, len(chunks), _CHUNKS_AT_A_TIME):
            some, into = chunks[first : first + _CHUNKS_AT_A_TIME], records[first : first + _CHUNKS_AT_A_TIME]
            lines = [speaker_label(message) + message.content[start:end] for message, start, end in some]
            _, into["start"], into["end"] = zip(*some, strict=True)
            into["tokens"] = [self.tokenizer.count(line) for line in lines]
            if self.embedder:
                into["vector"] = self.embedder.passages(lines).numpy()
            advance(int((into["end"] - into["start"]).sum()))
        return np.split(records, np.cumsum([len(own) for own in spans], dtype=int))[:-1]

    def pack(self, derived: Derived) -> bytes:
        data = derived.tobytes()
        return data + _checksum(data)

    def unpack(self, packed: bytes | None) -> Derived | None:
        """None if the data is missing or damaged."""
        if not isinstance(packed, bytes) or _checksum(packed[:-4]) != packed[-4:]:
            return None
        return np.frombuffer(packed[:-4], self._record)

    @property
    def _record(self) -> np.dtype[np.void]:
        return np.dtype([("start", "<u4"), ("end", "<u4"), ("tokens", "<u4"), ("vector", "<f2", (self.dimension,))])


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4, "little")  # Seeded, so that four zero bytes are not a valid record.
