"""All that can be known about a chunk without its neighbours, as one record, so that a history is a table."""

import zlib

import numpy as np
from numpy.typing import NDArray

from memreattn.index.wording import is_non_answer, is_small_talk, question_share
from memreattn.types import DOCUMENT, Chunk, heading

FACTS = np.dtype(
    [
        ("row", np.int64),
        ("tokens", np.int64),
        ("heading_tokens", np.int64),
        ("digest", np.int64),  # Of its line, and the same in every process.
        ("day", np.float32),  # Its ordinal, or NaN.
        ("asks", np.float32),
        *((flag, np.bool_) for flag in ("starts_message", "is_in_chat", "is_from_user", "is_in_long_reply")),
        *((flag, np.bool_) for flag in ("is_small_talk", "is_non_answer", "is_pinned")),
        *((hashed, np.int64) for hashed in ("heading", "session", "speaker", "id", "content")),
    ]
)
Facts = NDArray[np.void]


def facts_of(chunk: Chunk, heading_tokens: int, chunks_in_message: int) -> tuple[float, ...]:
    message, text = chunk.message, chunk.text
    is_in_chat, is_from_user = message.role != DOCUMENT, message.role == "user"
    return (
        chunk.row,
        chunk.tokens,
        heading_tokens,
        zlib.crc32(chunk.line.encode()),
        message.time.toordinal() if message.time else np.nan,
        is_in_chat and question_share(text),
        chunk.start == 0,
        is_in_chat,
        is_from_user,
        is_in_chat and not is_from_user and chunks_in_message > 1,
        is_in_chat and is_small_talk(text),
        message.role == "assistant" and is_non_answer(message.content),
        message.pinned,
        *map(hash, (heading(message), message.session, (message.role, message.name), message.id, message.content)),
    )
