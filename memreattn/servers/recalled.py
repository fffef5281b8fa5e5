"""Recognising recalled text when a client sends it back, so that memory does not fill with copies of itself."""

from collections import deque
from typing import NamedTuple

_TEXTS_KEPT = 200
_OPENING_CHARACTERS = 12


class _Trace(NamedTuple):
    """Enough to know a text again, and not the text, which may be forgotten meanwhile."""

    length: int
    opening: str
    digest: int

    def removed_from(self, text: str) -> str:
        kept, start, at = [], 0, 0
        while (at := text.find(self.opening, at)) >= 0:
            if hash(text[at : at + self.length]) == self.digest:
                kept.append(text[start:at])
                start = at = at + self.length
            else:
                at += 1
        return "".join([*kept, text[start:]])


class Recalled:
    """The latest texts that one user was given."""

    def __init__(self) -> None:
        self._traces: deque[_Trace] = deque(maxlen=_TEXTS_KEPT)

    def note(self, text: str) -> None:
        if text := text.strip():
            self._traces.append(_Trace(len(text), text[:_OPENING_CHARACTERS], hash(text)))

    def removed_from(self, text: str) -> str:
        """Any other text comes back exactly as it was."""
        rest = text
        for trace in sorted(set(self._traces.copy()), reverse=True):  # The longest first: it may hold a shorter one.
            rest = trace.removed_from(rest)
        return text if rest == text else rest.strip()
