"""Retrieval over a store: each user's index, kept in step with it."""

import logging
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memreattn.errors import StoreError
from memreattn.index import Index
from memreattn.index.arrangement import Arrangement
from memreattn.index.indexer import Derived
from memreattn.index.wording import is_mostly_english
from memreattn.progress import progress_bar
from memreattn.retrieval.pipeline import Pipeline
from memreattn.retrieval.ranking import SearchReading
from memreattn.settings import Settings
from memreattn.store import Revision, Selection, Store, Stored
from memreattn.types import Message

USERS_HELD, CHUNKS_HELD = 256, 100_000
"""Past either, the indexes that have been idle longest are let go. The store has all that rebuilds them."""

_CHARACTERS_BETWEEN_SAVES = 200_000
_LANGUAGE_SAMPLE = 100


@dataclass
class _UserIndex:
    index: Index
    revision: Revision = field(default_factory=Revision)
    lock: threading.Lock = field(default_factory=threading.Lock)
    chunks: int = 0
    searches: int = 0
    """Under way, or waiting for the lock."""
    holds_removed: bool = False
    was_told_of_language: bool = False


class StoreRetriever:
    def __init__(self, settings: Settings, store: Store) -> None:
        shelf = store.shelf(settings.disk_cache_bytes) if settings.disk_cache_bytes else None
        self._pipeline, self._store = Pipeline(settings, shelf), store
        self._recipe = self._pipeline.indexer.recipe
        self._users: OrderedDict[str, _UserIndex] = OrderedDict()  # Least recently used first.
        self._users_lock = threading.Lock()

    def warm(self, user: str) -> None:
        with self._current_index(user) as index:
            self._pipeline.warm(index)

    def read(
        self,
        user: str,
        query: str,
        selection: Selection,
        history: Sequence[Message],
        today: date,
        *,
        by_head: bool = False,
        is_turn: bool = False,
    ) -> SearchReading:
        """With `is_turn`, the query may have been stored just now, and is then no evidence for itself."""
        is_last = is_turn and history and history[-1].content.strip() == query
        asked = self._pipeline.query(query, history[:-1] if is_last else history, today)  # It may refuse: do it first.
        with self._current_index(user) as index:
            passes = self._passes(user, index, selection, history)
            if is_turn:
                passes &= _other_than_the_turn(index.arrangement, query)
            return self._pipeline.read(index, asked, passes, by_head)

    def drop_removed(self, user: str) -> None:
        """Let go of deleted messages now or, if a search is under way, as it ends."""
        if state := self._users.get(user):
            state.holds_removed = True
            self._drop_if_idle(user, state)

    @contextmanager
    def _current_index(self, user: str) -> Iterator[Index]:
        with self._users_lock:
            state = self._users.get(user) or self._users.setdefault(user, _UserIndex(self._pipeline.new_index()))
            self._users.move_to_end(user)
            state.searches += 1
        try:
            with state.lock:
                # Indexing can take minutes, and what was forgotten meanwhile must not be found.
                if self._catch_up(user, state):
                    self._catch_up(user, state)
                    state.chunks = len(state.index.arrangement.chunks)
                    self._check_language(state)
                yield state.index
        finally:
            with self._users_lock:
                state.searches -= 1
            self._evict()
            self._drop_if_idle(user, state)

    def _evict(self) -> None:
        """The latest user stays, however large. An index takes its pages along, which `forget` finds only by it."""
        evicted = []
        with self._users_lock:
            chunks = sum(state.chunks for state in self._users.values())
            for user, state in list(self._users.items())[:-1]:
                if len(self._users) <= USERS_HELD and chunks <= CHUNKS_HELD:
                    break
                if not state.searches:
                    evicted.append(self._users.pop(user))
                    chunks -= state.chunks
        for state in evicted:
            with state.lock:
                self._pipeline.remove(state.index, {*state.index.rows})

    def _check_language(self, state: _UserIndex) -> None:
        embedder, chunks = self._pipeline.embedder, state.index.arrangement.chunks
        sample = (chunk.text for chunk in chunks[:: len(chunks) // _LANGUAGE_SAMPLE + 1])
        if (
            embedder
            and embedder.knows_only_english
            and not state.was_told_of_language
            and not is_mostly_english(sample)
        ):
            state.was_told_of_language = True
            logging.getLogger("memreattn").warning(
                "This history is mostly not English, and the embedder knows no other language. "
                'Use preset="multilingual" (--preset multilingual) to find more.'
            )

    def _drop_if_idle(self, user: str, state: _UserIndex) -> None:
        while state.holds_removed and state.lock.acquire(blocking=False):
            try:
                state.holds_removed = False
                self._pipeline.remove(state.index, {*state.index.rows} - {*self._store.rows(user, Selection())})
            finally:
                state.lock.release()

    def _catch_up(self, user: str, state: _UserIndex) -> bool:
        changes = self._store.changes(user, state.revision, self._recipe)
        if changes is None:
            return False
        index, indexer = state.index, self._pipeline.indexer
        if changes.remaining_rows is not None:
            self._pipeline.remove(index, {*index.rows} - changes.remaining_rows)
        underived = []
        for stored in changes.new:
            if stored.row in index.rows:  # From a catch-up that was interrupted.
                continue
            if (derived := indexer.unpack(stored.derived)) is None:
                underived.append(stored)
            else:
                index.add(stored.row, stored.order, stored.message, derived)
        self._derive(user, index, underived)
        state.revision = changes.revision
        return True

    def _derive(self, user: str, index: Index, underived: list[Stored]) -> None:
        """Saves as it goes, so that a kill loses little."""
        characters = sum(len(stored.message.content) for stored in underived)
        with progress_bar("Indexing", characters, "char", enabled=self._pipeline.settings.progress) as bar:
            for batch in _by_size(underived):
                results = self._derive_once(user, {stored.row: stored.message for stored in batch}, bar.update)
                for stored in batch:
                    index.add(stored.row, stored.order, stored.message, results[stored.row])

    def _derive_once(self, user: str, batch: dict[int, Message], advance: Callable[[int], Any]) -> dict[int, Derived]:
        """Processes take turns, and each derives only what no other has saved."""
        indexer = self._pipeline.indexer
        with self._store.deriving(user, self._recipe):
            saved = self._store.derived(self._recipe, batch)
            found = {row: derived for row, data in saved.items() if (derived := indexer.unpack(data)) is not None}
            advance(sum(len(batch[row].content) for row in found))
            missing = {row: message for row, message in batch.items() if row not in found}
            made = dict(zip(missing, indexer.derive(list(missing.values()), advance), strict=True))
            if made:
                with suppress(StoreError):  # A full or read-only store can still be searched.
                    self._store.keep_derived(user, self._recipe, {row: indexer.pack(made[row]) for row in made})
        return found | made

    def _passes(self, user: str, index: Index, selection: Selection, history: Sequence[Message]) -> Tensor:
        arrangement = index.arrangement
        passes = torch.ones(len(arrangement.chunks), dtype=torch.bool)
        if not selection.is_everything:
            passes &= torch.isin(arrangement.rows, torch.tensor(self._store.rows(user, selection), dtype=torch.long))
        if history:
            passes &= ~torch.isin(arrangement.rows, torch.tensor(_rows_of(history, arrangement), dtype=torch.long))
        return passes


def _rows_of(history: Sequence[Message], arrangement: Arrangement) -> list[int]:
    """The stored copy of each recent turn: the one with its id, or else the newest with its text."""
    facts = arrangement.facts
    rows = facts["row"][np.isin(facts["id"], [hash(turn.id) for turn in history if turn.id])].tolist()
    for content, count in Counter(turn.content for turn in history if not turn.id).items():
        rows += [*dict.fromkeys(facts["row"][facts["content"] == hash(content)].tolist())][-count:]
    return list(rows)


def _other_than_the_turn(arrangement: Arrangement, query: str) -> Tensor:
    """`[chunks]`: all but the user's message that was stored last, if that is the query."""
    own = arrangement.rows * arrangement.turns.is_from_user if arrangement.chunks else arrangement.rows
    is_turn = own.any() and arrangement.chunks[int(own.argmax())].message.content.strip() == query
    return arrangement.rows != (own.max() if is_turn else -1)


def _by_size(messages: list[Stored]) -> Iterator[list[Stored]]:
    batch, characters = [], 0
    for stored in messages:
        batch.append(stored)
        characters += len(stored.message.content)
        if characters >= _CHARACTERS_BETWEEN_SAVES or stored is messages[-1]:
            yield batch
            batch, characters = [], 0
