"""The records of a JSON or JSON Lines file, one at a time.

This steps through the outermost list and leaves each record to the standard decoder. Streaming parsers built on yajl
garble or reject the lone surrogates that exports hold, and cannot bound a record's size.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from memreattn.errors import InputError
from memreattn.ingest.drafts import Broken
from memreattn.ingest.text import TOO_DEEP
from memreattn.limits import RECORD_CHARACTERS

_BLOCK = 1 << 20
_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Files that were joined keep their byte-order marks.
_LONGEST_TOKEN = len("\\ud83d\\ude00")
_TOO_LONG = f"It is longer than {RECORD_CHARACTERS:,} characters. Save it as JSON Lines, with one message on each line."


class Record(NamedTuple):
    position: str
    value: Any
    list_number: int = 0
    """Which of the file's outermost lists holds it. JSON Lines may have one, a conversation, on each line."""


def json_records(text: IO[str], stands_alone: Callable[[Any], bool]) -> Iterator[Record | Broken]:
    """Each line's value, or each item of a list.

    If the file is one large object, the items in its lists that `stands_alone` accepts come as records of their own.
    """
    stream = _Stream(text)
    lists = 0
    has_lines = False
    while opening := stream.peek():
        line = stream.line
        try:
            if opening == "[" and not has_lines:
                for number, _ in enumerate(stream.members("]"), start=1):
                    stream.peek()
                    yield Record(f"item {number} (line {stream.line})", stream.value(), lists)
                lists += 1
            elif opening == "{" and not has_lines and not stream.is_short():
                yield from _large_object(stream, stands_alone)
            else:
                yield from _line(stream, has_lines, lists)
                lists += opening == "["
        except _JsonError as error:
            raise InputError(f"At line {error.line}: {error}") from None
        has_lines = has_lines or stream.line == line


def _line(stream: "_Stream", has_lines: bool, lists: int) -> Iterator[Record | Broken]:
    position = f"line {stream.line}"
    try:
        value = stream.value()
    except _JsonError as error:
        # Only in JSON Lines does the next line start afresh.
        if stream.skip_line() not in ("{", "[") and not has_lines:
            raise
        yield Broken(position, str(error))
        return
    if isinstance(value, list):
        yield from (Record(f"{position}, item {n}", item, lists) for n, item in enumerate(value, start=1))
    else:
        yield Record(position, value)


def _large_object(stream: "_Stream", stands_alone: Callable[[Any], bool]) -> Iterator[Record]:
    line, start = stream.line, stream.offset
    rest: dict[str, Any] = {}

    def keep() -> Any:
        value = stream.value()
        if stream.offset - start > RECORD_CHARACTERS and not stands_alone(value):
            raise _JsonError(_TOO_LONG, line)
        return value

    any_alone = False
    for _ in stream.members("}"):
        key = str(stream.value())
        stream.expect(":")
        if stream.peek() != "[":
            rest[key] = keep()
            continue
        rest[key] = []
        for number, _ in enumerate(stream.members("]"), start=1):
            before = stream.offset
            if stands_alone(item := keep()):
                any_alone, start = True, start + stream.offset - before
                yield Record(f"line {line}, item {number}", item)
            else:
                rest[key].append(item)
    if not any_alone or any(value for value in rest.values() if isinstance(value, list)):
        yield Record(f"line {line}", rest)


class _JsonError(Exception):
    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


class _Stream:
    """A window on the text, which grows until it holds the value being read."""

    def __init__(self, text: IO[str]) -> None:
        self._text, self._window, self._at = text, "", 0
        self.line, self.offset = 1, 0

    def peek(self) -> str:
        """Move to the next character that is not white space, and return it. Empty at the end."""
        while not (found := _NOT_SPACE.search(self._window, self._at)):
            self._move_to(len(self._window))
            if not self._read(_BLOCK):
                return ""
        self._move_to(found.start())
        return found[0]

    def expect(self, allowed: str) -> str:
        if not (found := self.peek()):
            raise _JsonError("The file ends in the middle of its JSON. Download or save it again.", self.line)
        if found not in allowed:
            raise _JsonError(f"It is not valid JSON: expected {' or '.join(map(repr, allowed))}.", self.line)
        self._move_to(self._at + 1)
        return found

    def members(self, closing: str) -> Iterator[None]:
        """Stop before each member of the list or object that starts here, for the caller to read it."""
        self.expect("[{")
        while self.peek() != closing:
            yield
            if self.expect("," + closing) == closing:
                return
        self.expect(closing)

    def is_short(self) -> bool:
        """Whether the value here ends, or turns out to be broken, within a block."""
        self._read(_BLOCK)
        try:
            return self._decode() is not None or not self._read(1)
        except _JsonError:
            return True

    def value(self) -> Any:
        self.peek()
        while (decoded := self._decode()) is None:
            held = len(self._window) - self._at
            if held > RECORD_CHARACTERS:
                raise _JsonError(_TOO_LONG, self.line)
            if not self._read(min(max(_BLOCK, 3 * held), RECORD_CHARACTERS + 1 - held)):
                decoded = self._decode(is_final=True)
                break
        assert decoded is not None
        self._move_to(decoded[1])
        return decoded[0]

    def skip_line(self) -> str:
        """Move to the end of the line, and return the character with which the next one starts."""
        while (end := self._window.find("\n", self._at)) < 0:
            self._move_to(len(self._window))
            if not self._read(_BLOCK):
                return ""
        self._move_to(end)
        if end + 1 == len(self._window):
            self._read(_BLOCK)
        return self._window[self._at + 1 : self._at + 2]

    def _decode(self, *, is_final: bool = False) -> tuple[Any, int] | None:
        """The value and its end, or None if the window may have cut it short."""
        try:
            value, end = _DECODER.raw_decode(self._window, self._at)
        except json.JSONDecodeError as error:
            was_cut = error.msg.startswith("Unterminated") or error.pos == len(self._window)
            if not is_final and (was_cut or error.pos >= len(self._window) - _LONGEST_TOKEN):
                return None
            reason = "It ends in the middle of its JSON" if was_cut else f"It is not valid JSON: {error.msg.lower()}"
            line = self.line + self._window.count("\n", self._at, error.pos)
            raise _JsonError(f"{reason}. Correct it, or save the file again.", line) from None
        except RecursionError:
            raise _JsonError(TOO_DEEP, self.line) from None
        except ValueError:
            raise _JsonError("It holds a number with thousands of digits. Put it in quotes.", self.line) from None
        may_go_on = isinstance(value, int | float) and end >= len(self._window) - _LONGEST_TOKEN
        return None if may_go_on and not is_final else (value, end)

    def _move_to(self, index: int) -> None:
        self.line += self._window.count("\n", self._at, index)
        self.offset += index - self._at
        self._at = index

    def _read(self, characters: int) -> bool:
        if more := self._text.read(characters):
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)
