"""A shelved page's file: a label that says which messages it holds, then the caller's bytes."""

import os
import struct
from collections.abc import Sequence
from io import BufferedIOBase
from typing import NamedTuple

from xxhash import xxh3_64

_HEAD = struct.Struct("<8sQQQ")  # The mark, the seal, the checksum of the caller's bytes, and the number of rows.
_MARK = b"mrapage1"
_ROW_BYTES = 8


class Label(NamedTuple):
    rows: Sequence[int]
    seal: int
    """A digest of those rows as the store had them."""
    checksum: int


def file_size(rows: Sequence[int], pieces: Sequence[memoryview]) -> int:
    return _HEAD.size + _ROW_BYTES * len(rows) + sum(piece.nbytes for piece in pieces)


def write_page(file: BufferedIOBase, rows: Sequence[int], seal: int, pieces: Sequence[memoryview]) -> None:
    checksum = xxh3_64()
    for piece in pieces:
        checksum.update(piece)
    file.write(_HEAD.pack(_MARK, seal, checksum.intdigest(), len(rows)) + struct.pack(f"<{len(rows)}q", *rows))
    file.writelines(pieces)
    file.flush()


def read_label(file: BufferedIOBase) -> Label | None:
    """None if it is damaged, or not written yet."""
    try:
        mark, seal, checksum, count = _HEAD.unpack(file.read(_HEAD.size))
        if mark == _MARK and _ROW_BYTES * count <= _bytes_left(file):
            return Label(struct.unpack(f"<{count}q", file.read(_ROW_BYTES * count)), seal, checksum)
    except struct.error:
        pass
    return None


def read_page(file: BufferedIOBase) -> memoryview | None:
    """None if it is torn or damaged. A copy: a mapping would hold a descriptor, and a forgotten page's blocks."""
    import numpy as np

    if not (label := read_label(file)):
        return None
    data = np.empty(_bytes_left(file), np.uint8).data  # Unlike a bytearray, it is aligned and is not zeroed first.
    is_whole = file.readinto(data) == len(data)
    return data if is_whole and xxh3_64(data).intdigest() == label.checksum else None


def _bytes_left(file: BufferedIOBase) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()
