"""A stored history, to search warm or cold."""

import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from evals.cases import Question
from evals.speed.meters import Timing, Work, searching, seconds
from memreattn import Memory, Message
from memreattn.models import load_tokenizer
from memreattn.types import speaker_label

Keywords = dict[str, Any]


def load_models(settings: Keywords) -> None:
    """And run them once, so that no timing pays for either."""
    with Memory(":memory:", **settings) as memory:
        memory.add("I adopted a beagle, Biscuit.")
        memory.search("What is my dog called?")


def index(memory: Memory) -> None:
    """Bring the index up to date, and prefill nothing: no chunk passes this filter, so no page is read."""
    memory.search("Anything?", roles="nobody")


def count_tokens(message: Message, model: str) -> int:
    return load_tokenizer(model).count(speaker_label(message) + message.content)


class History:
    """Its store is made once, and each `Memory` on it is opened and warmed once, however many rows use them."""

    def __init__(
        self, messages: list[Message], questions: list[Question], settings: Keywords, scratch: Path, closer: ExitStack
    ) -> None:
        self.messages, self.questions, self.queries = messages, questions, [each.text for each in questions]
        self._settings, self._scratch, self._closer = settings, scratch, closer
        self._memories: dict[str, Memory] = {}
        self._warm_seconds: dict[Memory, float] = {}
        self._cold: dict[tuple[str, object], Timing] = {}

    def unindexed_store(self) -> Path:
        with Memory(path := self._new_path(), **self._settings) as memory:
            memory.add(self.messages)
        return path

    @property
    def store(self) -> Path:
        return self._indexed[0]

    @property
    def index_seconds(self) -> float:
        return self._indexed[1]

    def memory(self, settings: Keywords) -> Memory:
        """Open on the indexed store, with the index loaded."""
        if (key := repr(sorted(settings.items()))) not in self._memories:
            load_models(settings)
            self._memories[key] = self._closer.enter_context(Memory(self.store, **settings))
            index(self._memories[key])
        return self._memories[key]

    def warm_seconds(self, settings: Keywords) -> float:
        if (memory := self.memory(settings)) not in self._warm_seconds:
            self._warm_seconds[memory] = seconds(memory.warm)
        return self._warm_seconds[memory]

    def warmed(self, settings: Keywords) -> Memory:
        self.warm_seconds(settings)
        return self.memory(settings)

    def cold(self, settings: Keywords, work: Callable[[Memory], Work] = searching, samples: int = 2) -> Timing:
        """Each sample is on a new copy of the store's file alone, so that no page is cached in memory or on disk."""
        if (key := (repr(sorted(settings.items())), work)) not in self._cold:
            self.memory(settings)  # Loads the models, and stores what they derive.
            timing = self._cold[key] = Timing()
            for query in self.queries[:samples]:
                with Memory(self._copy(), **settings) as memory:
                    index(memory)
                    timing.add(work(memory), query)
        return self._cold[key]

    @cached_property
    def _indexed(self) -> tuple[Path, float]:
        load_models(self._settings)
        with Memory(path := self.unindexed_store(), **self._settings) as memory:
            return path, seconds(index, memory)

    def _copy(self) -> Path:
        path = self._new_path()
        with closing(sqlite3.connect(self.store)) as source, closing(sqlite3.connect(path)) as copy:
            source.backup(copy)
        return path

    def _new_path(self) -> Path:
        return Path(mkdtemp(dir=self._scratch), "store.db")
