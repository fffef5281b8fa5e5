"""Importing and indexing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from evals.speed.bench import LONG_TOKENS, Bench
from evals.speed.history import Keywords, index, load_models
from evals.speed.meters import seconds
from evals.speed.results import Row
from memreattn import Memory, Settings
from memreattn.index import load_embedder
from memreattn.models import pick_hardware

_KILLED_AT = 0.6


def importing(bench: Bench) -> Iterator[Row]:
    records = [
        {"role": each.role, "name": each.name, "content": each.content, "time": each.time and each.time.isoformat()}
        for each in islice(cycle(bench.locomo.messages), bench.scaled(100_000))
    ]
    ours, bare = [], []
    for attempt in range(2):
        with Memory(bench.scratch / f"imported-{attempt}.db", **bench.default) as memory:
            ours.append(seconds(memory.add, records))
        bare.append(seconds(_insert, bench.scratch / f"bare-{attempt}.db", records))
    yield Row(f"importing {len(records):,} messages", min(ours), min(bare), "`executemany`, with no index", at_most=5)


def indexing(bench: Bench) -> Iterator[Row]:
    history, settings = bench.long, Settings(**bench.default)
    first = history.index_seconds
    lines = [chunk.line for chunk in bench.shortlist(history).read("Anything?").arrangement.chunks]
    alone = seconds(load_embedder(settings.embedder, pick_hardware(settings)).passages, lines)
    yield Row(
        f"first indexing of {bench.scaled(LONG_TOKENS):,} tokens", first, alone, "the embedder alone", at_most=1.2
    )

    store = history.unindexed_store()
    was_in_time = _kill_while_indexing(store, bench.default, _KILLED_AT * first)
    yield Row(
        f"indexing resumed after a kill at {_KILLED_AT:.0%} of that time",
        _seconds_to_index(store, bench.default),
        first,
        "first indexing",
        at_most=0.8 if was_in_time else None,
        note="" if was_in_time else "The kill came too late, so this shows nothing. Measure it again.",
    )
    yield Row(
        "indexing again, after a restart", _seconds_to_index(store, bench.default), first, "first indexing", at_most=0.1
    )


def _seconds_to_index(store: Path, settings: Keywords) -> float:
    with Memory(store, **settings) as memory:
        return seconds(index, memory)


def _insert(path: Path, records: list[dict[str, Any]]) -> None:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("CREATE TABLE messages (role, name, content, time)")
        connection.executemany("INSERT INTO messages VALUES (:role, :name, :content, :time)", records)


def _kill_while_indexing(store: Path, settings: Keywords, after: float) -> bool:
    """Returns whether it was still at work."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_announce_and_index, args=(theirs, store, settings), daemon=True)
    process.start()
    theirs.close()
    ours.recv()
    had_finished = ours.poll(after)
    process.kill()
    process.join()
    return not had_finished


def _announce_and_index(parent: Connection, store: Path, settings: Keywords) -> None:
    load_models(settings)
    with Memory(store, **settings) as memory:
        parent.send("starting")
        index(memory)
        parent.send("finished")
