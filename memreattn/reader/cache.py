"""Prefilled pages, kept within a budget of bytes."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from memreattn.reader.passes import KV, Gaze
from memreattn.reader.prompt import PagePrompt
from memreattn.types import Chunk


@dataclass(frozen=True)
class Page:
    """A page that the model has read: its KV state, and the probes' gaze in each chosen layer."""

    chunks: Sequence[Chunk]
    prompt: PagePrompt
    kv: KV
    probes: dict[int, Gaze]

    @cached_property
    def nbytes(self) -> int:
        state = sum(layer.nbytes for layer in self.kv.layers)
        return state + sum(gaze.queries.nbytes + gaze.own.nbytes for gaze in self.probes.values())


class PageCache:
    """Least recently used goes first. A page is filed under its first chunk, so a grown page finds its old self."""

    def __init__(self, capacity_bytes: int) -> None:
        self.capacity_bytes, self.used_bytes = capacity_bytes, 0
        self._pages: OrderedDict[Chunk, Page] = OrderedDict()
        self._lock = threading.Lock()

    def starting_with(self, chunk: Chunk) -> Page | None:
        with self._lock:
            if chunk in self._pages:
                self._pages.move_to_end(chunk)
            return self._pages.get(chunk)

    def put(self, page: Page) -> None:
        with self._lock:
            self._remove(page.chunks[0])
            if page.nbytes <= self.capacity_bytes:
                self._pages[page.chunks[0]] = page
                self.used_bytes += page.nbytes
            while self.used_bytes > self.capacity_bytes:
                self._remove(next(iter(self._pages)))

    def drop(self, rows: Collection[int]) -> None:
        """Let go of every page that holds any of these messages: KV state gives away its text."""
        with self._lock:
            for first, page in list(self._pages.items()):
                if any(chunk.row in rows for chunk in page.chunks):
                    self._remove(first)

    def _remove(self, first: Chunk) -> None:
        if page := self._pages.pop(first, None):
            self.used_bytes -= page.nbytes
