"""Searching a history that is larger than the page cache."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from evals.speed.bench import LONG_TOKENS, Bench
from evals.speed.history import Keywords, load_models
from evals.speed.meters import Timing, in_new_process, searching, side_by_side, timed
from evals.speed.results import Row
from memreattn import Memory

_READ_TOKENS = 8000


def cold(bench: Bench) -> Iterator[Row]:
    ours = bench.long.cold(_reading_8000(bench))
    yield Row(
        f"a search of {bench.scaled(_READ_TOKENS):,} tokens with no page cached",
        ours.median,
        timed(bench.stack(bench.long), bench.long.queries[: len(ours.seconds)] * 3).median,
        bench.stack_name,
        at_most=10,
        hit_rate=ours.hit_rate,
    )


def distinct(bench: Bench) -> Iterator[Row]:
    history = bench.long
    works = {"ours": searching(history.warmed(bench.default)), "stack": bench.stack(history)}
    ours, stack = side_by_side(works, history.queries).values()
    for name, percentile, at_most in ("median", 50, 1), ("95th percentile", 95, 3):
        yield Row(
            f"{len(history.queries)} distinct questions on {_size(bench)}, warmed: {name}",
            float(np.percentile(ours.seconds, percentile)),
            stack.median,
            f"{bench.stack_name}: median",
            at_most=at_most,
            cold=history.cold(_reading_8000(bench)).median,
            hit_rate=ours.hit_rate,
        )


def restart(bench: Bench) -> Iterator[Row]:
    history = bench.long
    history.warmed(bench.default)
    first, again = in_new_process(_first_and_again, history.store, bench.default, history.queries[0])
    yield Row(
        f"a new process's first search on {_size(bench)}, warmed",
        first.median,
        again.median,
        "the same search again",
        at_most=3,
        cold=history.cold(_reading_8000(bench)).median,
        hit_rate=first.hit_rate,
        note="Its models are loaded. The time includes loading the index.",
    )


def append(bench: Bench) -> Iterator[Row]:
    history, memory = bench.long, bench.long.memory(bench.default)
    search, query = searching(memory), history.queries[0]
    days = count(1)

    def add_and_search(query: str) -> object:
        memory.add(f"On day {next(days)} of my diary, I wrote down what I keep wondering. {query.rstrip('?')}.")
        return search(query)

    search(query)
    timings = side_by_side({"warm": search, "ours": add_and_search}, [query] * bench.scaled(6))
    yield Row(
        f"add one turn to {_size(bench)}, then search",
        timings["ours"].median,
        timings["warm"].median,
        "a warm search",
        at_most=2,
        cold=history.cold(_reading_8000(bench)).median,
        hit_rate=timings["ours"].hit_rate,
        note="The turn is on the question's subject, so that its page is likely to be read.",
    )


def _reading_8000(bench: Bench) -> Keywords:
    return bench.default | {"read_tokens": bench.scaled(_READ_TOKENS)}


def _size(bench: Bench) -> str:
    return f"{bench.scaled(LONG_TOKENS):,} tokens"


def _first_and_again(store: Path, settings: Keywords, query: str) -> tuple[Timing, Timing]:
    load_models(settings)
    with Memory(store, **settings) as memory:
        return timed(searching(memory), [query]), timed(searching(memory), [query] * 5)
