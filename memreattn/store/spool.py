"""Reading a stream of messages to its end before the write lock is taken."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from itertools import starmap
from operator import attrgetter
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir

from memreattn.errors import StoreError
from memreattn.store.rows import BATCH_ROWS
from memreattn.types import Message

_IN_MEMORY_BYTES = 4 << 20
_BATCH_CHARACTERS = 4 << 20
_as_tuple = attrgetter(*(field.name for field in fields(Message)))  # A dataclass with slots is slow to pickle.


@contextmanager
def ready_batches(given: Iterable[Message], folder: Path | None) -> Iterator[Iterable[list[Message]]]:
    """The messages in batches that are quick to read. A long stream waits in a private, nameless file in `folder`."""
    if isinstance(given, Sequence):
        yield _batches(given)
        return
    spool = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder) if folder else None)  # noqa: SIM115
    try:
        count = 0
        for batch in _batches(given):
            try:
                pickle.dump(list(map(_as_tuple, batch)), spool)
                spool.flush()
            except OSError as error:
                raise StoreError(
                    f"Cannot hold the import in {folder or gettempdir()}: {error.strerror}. "
                    "Nothing was added. Check that you may write there, and that its disk has room."
                ) from error
            count += 1
        spool.seek(0)
        yield (list(starmap(Message, pickle.load(spool))) for _ in range(count))
    finally:
        with suppress(OSError):  # Closing repeats a write that failed.
            spool.close()


def _batches(given: Iterable[Message]) -> Iterator[list[Message]]:
    batch: list[Message] = []
    characters = 0
    for message in given:
        batch.append(message)
        characters += len(message.content)
        if len(batch) == BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
