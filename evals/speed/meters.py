"""Clocks and memory gauges."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, ParamSpec, TypeVar

from memreattn import Hit, Memory
from memreattn.retrieval import SearchReading

P = ParamSpec("P")
T = TypeVar("T")

K = 10

Work = Callable[[str], object]
"""Something done with a query."""


class Found(NamedTuple):
    hits: list[Hit]
    pages: int
    cold_pages: int

    @classmethod
    def of(cls, reading: SearchReading) -> "Found":
        return cls(reading.rank(K), reading.n_pages, reading.cold_pages)


def searching(memory: Memory) -> Callable[[str], Found]:
    """`memory.search`, by the way that also tells which pages were cached."""
    return lambda query: Found.of(memory.read(query))


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    found: list[Found] = field(default_factory=list)

    def add(self, work: Work, query: str) -> None:
        start = time.perf_counter()
        result = work(query)
        self.seconds.append(time.perf_counter() - start)
        if isinstance(result, Found):
            self.found.append(result)

    @property
    def median(self) -> float:
        return median(self.seconds)

    @property
    def hit_rate(self) -> float | None:
        pages = sum(each.pages for each in self.found)
        return 1 - sum(each.cold_pages for each in self.found) / pages if pages else None


def side_by_side(works: Mapping[T, Work], queries: Iterable[str]) -> dict[T, Timing]:
    """They take turns on each query, so that a busy moment slows them alike."""
    timings = {name: Timing() for name in works}
    for query in queries:
        for name, work in works.items():
            timings[name].add(work, query)
    return timings


def timed(work: Work, queries: Iterable[str]) -> Timing:
    return side_by_side({"": work}, queries)[""]


def seconds(action: Callable[P, Any], *args: P.args, **kwargs: P.kwargs) -> float:
    start = time.perf_counter()
    action(*args, **kwargs)
    return time.perf_counter() - start


def in_new_process(action: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(action, *args, **kwargs).result()


def peak_resident_gb(*, reset: bool = False) -> float:
    """This process's most since the last reset, on Linux. `getrusage` would count its parent's too."""
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e9
