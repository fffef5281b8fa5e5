"""What each server and framework adds to a warm search. Their modules need the extras, so they are imported late."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from evals.speed.bench import Bench
from evals.speed.meters import Work, searching, side_by_side, timed
from evals.speed.results import Row


def servers(bench: Bench) -> Iterator[Row]:
    from evals.speed.doors_served import over_http, over_mcp

    bench.locomo.warmed(bench.default)
    with ExitStack() as running:
        doors = {"HTTP": over_http, "MCP": over_mcp}
        yield from _through(
            bench,
            {name: running.enter_context(door(bench.locomo.store, bench.default)) for name, door in doors.items()},
        )


def adapters(bench: Bench) -> Iterator[Row]:
    from evals.speed.doors_adapters import ADAPTERS

    memory = bench.locomo.warmed(bench.default)
    yield from _through(bench, {name: adapt(memory) for name, adapt in ADAPTERS.items()})


def _through(bench: Bench, doors: Mapping[str, Work]) -> Iterator[Row]:
    """One question, many times: a server has its own cache to fill, and a tenth is a small difference to see."""
    history, query = bench.locomo, bench.locomo.queries[:1]
    memory = history.warmed(bench.default)
    works = {"library": memory.search, **doors}
    side_by_side(works, query)
    timings = side_by_side(works, query * bench.scaled(12))
    for name in doors:
        yield Row(
            f"warm search through {name}",
            timings[name].median,
            timings["library"].median,
            "`Memory.search`",
            at_most=1.1,
            cold=history.cold(bench.default).median,
            hit_rate=timed(searching(memory), query).hit_rate,
            note="The cold figure and the hit rate are those of `Memory.search`.",
        )
