"""The figures in docs/storage.md: `python -m tests.store.measure [MEGABYTES]`."""

import json
import random
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from memreattn import Memory
from memreattn.store import Store


def seconds(action, *arguments, **keywords):
    started = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - started


def cpu_seconds(action, *arguments):
    started = time.process_time()
    action(*arguments)
    return time.process_time() - started


def bare_insert(path, records):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("CREATE TABLE messages (role TEXT, content TEXT)")
        connection.executemany("INSERT INTO messages VALUES (:role, :content)", records)


def insert_same_rows(store, copy):
    """The finished rows of one store, into the indexed table of another."""
    Memory(copy).close()
    with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(copy)) as target:
        rows = source.execute("SELECT * FROM messages").fetchall()
        statement = f"INSERT INTO messages VALUES ({', '.join('?' * len(rows[0]))})"
        return cpu_seconds(target.executemany, statement, rows) + cpu_seconds(target.commit)


def imports(folder):
    records = [{"role": "user", "content": random.randbytes(75).hex()} for _ in range(100_000)]
    (folder / "chat.jsonl").write_text("\n".join(map(json.dumps, records)))
    times = defaultdict(list)
    for attempt in range(3):
        times["executemany, two columns"].append(cpu_seconds(bare_insert, folder / f"bare{attempt}.db", records))
        for method, given in ("add", records), ("add_file", folder / "chat.jsonl"):
            store = folder / f"{method}{attempt}.db"
            with Memory(store, progress=False) as memory:
                times[method].append(cpu_seconds(getattr(memory, method), given))
            times[f"executemany, the rows of {method}"].append(insert_same_rows(store, store.with_suffix(".copy")))
    for work, rounds in times.items():
        print(f"100,000 messages, best of 3: {work} {min(rounds):.2f} s of CPU")


def shelving(folder):
    with Memory(folder / "shelf.db") as memory, closing(Store(str(folder / "shelf.db"))) as store:
        memory.add([random.randbytes(75).hex() for _ in range(15_000)])
        shelf, page = store.shelf(10**9), random.randbytes(12_000_000)
        for first in range(1, 15_000, 15):  # Only their number counts.
            shelf.put("0", range(first, first + 15), [b""])
        putting = median(cpu_seconds(shelf.put, f"{key:x}", [1], [page]) for key in range(16))
        getting = median(cpu_seconds(shelf.get, f"{key:x}", [1]) for key in range(16))
        opening = median(cpu_seconds(lambda: Memory(folder / "shelf.db").close()) for _ in range(5))
    print(f"A shelf of 1,000 pages, in CPU: put 12 MB {putting:.4f} s, get {getting:.4f} s, open {opening:.3f} s")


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
        shelving(Path(temporary))
        for size in [3, *map(int, sys.argv[1:] or [100])]:
            scrubbing(Path(temporary), size)
