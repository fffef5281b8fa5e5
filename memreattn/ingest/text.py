"""Text that every database and tokenizer can hold."""

import io
import json
from collections.abc import Mapping
from typing import IO

from memreattn.errors import InputError
from memreattn.limits import JSON_DEPTH

TOO_DEEP = f"It nests more than {JSON_DEPTH} levels of lists and objects. Flatten it."

_SAMPLE_BYTES = 8 << 20


def clean_text(text: str) -> str:
    """Drop NULs and turn lone surrogates into U+FFFD. All else is kept word for word."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def decoded(data: IO[bytes]) -> IO[str]:
    """The bytes as text, in which every line ends with a line feed. Reading raises if they are not text."""
    import chardet

    found = chardet.detect(
        data.read(_SAMPLE_BYTES), encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=_SAMPLE_BYTES
    )
    data.seek(0)
    return io.TextIOWrapper(data, "utf-8" if found["encoding"] in (None, "ascii") else found["encoding"])


def json_text(value: object) -> str:
    """Raises `TypeError` or `ValueError` for what JSON cannot hold."""
    check_depth(value)
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def check_depth(value: object, levels_left: int = JSON_DEPTH) -> None:
    if isinstance(value, Mapping | list | tuple):
        if not levels_left:
            raise InputError(TOO_DEEP)
        for inner in value.values() if isinstance(value, Mapping) else value:
            check_depth(inner, levels_left - 1)
