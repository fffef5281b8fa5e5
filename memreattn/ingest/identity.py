"""Ids and sessions for a file whose own mean nothing outside it.

An id is a scope and a key. The key is the record's own id or, if it has none, a digest of it. The scope is a digest
of all the file's messages when this one was first added. So the scope of any earlier file that this one repeats or
continues is the digest of one of its beginnings, and can be looked up under whatever name that file had.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from operator import add
from pathlib import PurePath
from typing import Protocol

from memreattn.times import microseconds
from memreattn.types import DOCUMENT, Message

_SCOPED_ID = re.compile(r"([0-9a-f]{16}):(.*)", re.DOTALL)


class Lookup(Protocol):
    """The user's stored messages with one of these ids, or from one of these sources."""

    def __call__(self, *, ids: list[str] | None = None, sources: list[str] | None = None) -> list[Message]: ...


class ScopedFile:
    """One file's messages, named so that those already stored are recognised and no others are overwritten."""

    def __init__(self, messages: list[Message], source: str, stored: Lookup | None) -> None:
        self._messages, self._source, self._stored = messages, source, stored
        fingerprints = list(map(_fingerprint, messages))
        self._keys = list(_keys(messages, fingerprints))
        # A digest of the first message, of the first two, and so on.
        self._beginnings = list(accumulate(map(add, self._keys, fingerprints), digest, initial=""))[1:]
        self.digest = self._beginnings[-1]
        self._scope = self.digest if stored else digest(source)

    def named(self, session: str | None) -> Iterator[Message]:
        """`session` goes to the messages that have none of their own."""
        earlier = self._earlier(self._stored) if self._stored else {}
        pairs = zip(self._keys, self._messages, strict=True)
        sessions = {message.session: earlier[key].session for key, message in pairs if key in earlier}
        for key, message in zip(self._keys, self._messages, strict=True):
            old = earlier.get(key)
            if message.session not in sessions:
                name = message.session or (None if message.role == DOCUMENT else PurePath(self._source).name)
                sessions[message.session] = name and f"{name}@{self._scope[:8]}"
            yield replace(
                message,
                id=old.id if old else f"{self._scope}:{key}",
                session=session if session and not message.session else sessions[message.session],
                source=old.source if old else self._source,
                title=old.title if old and old.source != self._source else message.title,
            )

    def _earlier(self, stored: Lookup) -> dict[str, Message]:
        """By key, the stored messages that this file repeats or, if it is at the same path, has edited."""
        lasts = stored(ids=[f"{scope}:{key}" for scope, key in zip(self._beginnings, self._keys, strict=True)])
        continued = set(_by_scope(lasts))
        scopes = _by_scope(stored(sources=list({self._source, *(last.source or "" for last in lasts)})))
        if self._scope in scopes:  # Taken by the same messages, some of which may have been edited since.
            self._scope = digest(self._scope, self._source, *sorted(scopes))
        if not scopes:
            return {}
        given = dict(zip(self._keys, self._messages, strict=True))
        edited = _mostly_repeated(scopes, _lines(self._messages))
        found: dict[str, Message] = {}
        for scope, group in scopes.items():
            for key in group.keys() & given.keys():
                old, is_here = group[key], group[key].source == self._source
                if _fingerprint(old) != _fingerprint(given[key]):
                    if is_here and scope in edited:
                        found.setdefault(key, old)
                elif scope in continued or scope in edited or old.time:
                    found[key] = old
        return found


def digest(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=8).hexdigest()


def _keys(messages: list[Message], fingerprints: list[str]) -> Iterator[str]:
    repeats: Counter[str] = Counter()
    for message, fingerprint in zip(messages, fingerprints, strict=True):
        key = message.id or fingerprint
        if message.session:
            key = f"{message.session}:{key}"
        unique = key
        while unique in repeats:
            repeats[key] += 1
            unique = f"{key}#{repeats[key]}"
        repeats[unique] = 1
        yield unique


def _fingerprint(message: Message) -> str:
    return digest(message.role, message.name, message.time and microseconds(message.time), message.content)


def _mostly_repeated(scopes: dict[str, dict[str, Message]], lines: set[int]) -> set[str]:
    """The scopes whose document, or whose whole sessions, have more than half of their lines among `lines`."""
    wholes: dict[str | None, list[Message]] = defaultdict(list)
    for group in scopes.values():
        for message in group.values():
            wholes[_whole(message)].append(message)
    margins = {}
    for whole, messages in wholes.items():
        old = _lines(messages)
        margins[whole] = len(old & lines) - len(old - lines)
    return {scope for scope, group in scopes.items() if sum(margins[w] for w in set(map(_whole, group.values()))) > 0}


def _whole(message: Message) -> str | None:
    return message.id if message.role == DOCUMENT else message.session


def _lines(messages: Iterable[Message]) -> set[int]:
    return {hash((m.time, line)) for m in messages for line in m.content.split("\n") if line.strip()}


def _by_scope(messages: list[Message]) -> dict[str, dict[str, Message]]:
    scopes: dict[str, dict[str, Message]] = defaultdict(dict)
    for message in messages:
        if match := _SCOPED_ID.fullmatch(message.id or ""):
            scopes[match[1]][match[2]] = message
    return scopes
