"""The figures in docs/storage.md: `python -m tests.store.measure [MEGABYTES]`."""

import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from memreattn import Memory
from memreattn.ingest import to_messages
from memreattn.store import Store


def seconds(action, *arguments, **keywords):
    started = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - started


def bare_insert(path, records):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("CREATE TABLE messages (role TEXT, content TEXT)")
        connection.executemany("INSERT INTO messages VALUES (:role, :content)", records)


def imports(folder):
    records = [{"role": "user", "content": random.randbytes(75).hex()} for _ in range(100_000)]
    checked = to_messages(records)
    rounds = []
    for attempt in range(5):
        with Memory(folder / f"memory{attempt}.db") as memory, closing(Store(f"{folder}/store{attempt}.db")) as store:
            bare = seconds(bare_insert, folder / f"bare{attempt}.db", records)
            rounds.append((bare, seconds(store.add, "user", checked), seconds(memory.add, records)))
    bare, store_alone, whole = map(min, zip(*rounds, strict=True))
    print(f"100,000 messages, best of 5: executemany {bare:.2f} s, store {store_alone:.2f} s, Memory.add {whole:.2f} s")


def scrubbing(folder, megabytes):
    with Memory(folder / f"{megabytes}.db") as memory:
        for _ in range(megabytes):
            ids = memory.add([random.randbytes(420).hex() for _ in range(1000)]).ids
        started = time.perf_counter()
        forgetting = seconds(memory.forget, ids=ids[0])
        waits = [0]
        while memory.scrub_pending:
            waits.append(seconds(memory.add, "Still chatting."))
            time.sleep(0.05)
        print(
            f"{Path(memory.settings.store).stat().st_size / 1e6:.0f} MB: forget {forgetting:.3f} s, "
            f"scrubbed after {time.perf_counter() - started:.2f} s, slowest add meanwhile {max(waits):.2f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        imports(Path(temporary))
        for size in [3, *map(int, sys.argv[1:] or [100])]:
            scrubbing(Path(temporary), size)
