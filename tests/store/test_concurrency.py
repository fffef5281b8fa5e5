"""Many threads and processes on one store."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memreattn import Memory
from memreattn.store import Store
from memreattn.types import Message

from .support import (
    HANG_SECONDS,
    bytes_beside,
    contents,
    finish,
    fork,
    found,
    is_file,
    is_sound,
    open_writer,
    said,
    sql,
    start,
)

PROCESSES, THREADS, ROUNDS = 4, 8, 3


def in_threads(function, count=THREADS):
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(function, range(count)))


def chat(memory, speaker):
    """Whatever the others do, each of its own writes and deletions shows at its next search."""
    for turn in range(ROUNDS):
        kept, secret = f"{speaker} says {turn}", f"{speaker} whispers {turn}"
        memory.add([kept, said(secret, id=secret)])
        assert {kept, secret} <= set(found(memory))
        assert memory.forget(ids=secret) == 1
        assert secret not in found(memory)


def test_four_processes_of_eight_threads_write_search_and_forget(location, tiny):
    def serve(process):
        with Memory(location, **tiny) as memory:
            in_threads(lambda thread: chat(memory.for_user(f"user{thread % 2}"), f"{process}.{thread}"))

    finish(*[start(serve, process) for process in range(PROCESSES)])
    with Memory(location, **tiny) as memory:
        for user in range(2):
            speakers = [f"{process}.{thread}" for process in range(PROCESSES) for thread in range(user, THREADS, 2)]
            expected = [f"{speaker} says {turn}" for speaker in speakers for turn in range(ROUNDS)]
            assert found(memory.for_user(f"user{user}")) == expected
        assert not is_file(location) or b"whispers" not in bytes_beside(location)
    assert is_sound(location)


def test_threads_share_a_store_in_memory(tiny):
    with Memory(":memory:", **tiny) as memory:
        in_threads(lambda thread: chat(memory, thread))
        assert len(memory.messages()) == THREADS * ROUNDS


def test_many_create_one_store_at_once(new_location):
    locations = [new_location() for _ in range(5)]
    together = fork.Barrier(PROCESSES * 2)

    def create(_thread):
        for location in locations:
            together.wait(HANG_SECONDS)
            with Memory(location) as memory:
                memory.add("Hello.")

    finish(*[start(in_threads, create, 2) for _ in range(PROCESSES)])
    assert [sql(location, "SELECT count(*) FROM messages") for location in locations] == [[(PROCESSES * 2,)]] * len(
        locations
    )


def test_a_writer_waits_for_another_and_a_reader_does_not(memory, location):
    with ThreadPoolExecutor() as pool:
        with open_writer(location):
            adding = pool.submit(memory.add, "Patient.")
            with pytest.raises(TimeoutError):
                adding.result(timeout=0.5)
            assert contents(memory) == []
        assert adding.result().added == 1


def test_a_memory_carried_across_a_fork_loses_nothing_when_its_parent_closes(memory, location):
    child_wrote, parent_closed = fork.Event(), fork.Event()

    def worker():
        memory.add("before")
        child_wrote.set()
        parent_closed.wait(HANG_SECONDS)
        memory.add("after")

    memory.add("parent")
    child = start(worker)
    child_wrote.wait(HANG_SECONDS)
    memory.close()
    parent_closed.set()
    finish(child)
    assert sql(location, "SELECT content FROM messages ORDER BY arrival") == [("parent",), ("before",), ("after",)]


def long_stream(count, at_the_end=lambda: None):
    yield from (Message("user", f"{number:20000}") for number in range(count))
    at_the_end()


def test_others_write_while_a_slow_stream_is_read(memory, location):
    def chat_meanwhile():
        other = threading.Thread(target=memory.add, args=["Meanwhile."], daemon=True)
        other.start()
        other.join(HANG_SECONDS)
        assert contents(memory) == ["Meanwhile."]

    with closing(Store(str(location))) as store:
        assert store.add("default", long_stream(600, chat_meanwhile)).added == 600


def test_a_stream_that_fails_at_its_end_adds_nothing_and_leaves_no_file(path):
    with closing(Store(str(path))) as store, pytest.raises(ZeroDivisionError):
        store.add("default", long_stream(600, lambda: 1 / 0))
    assert list(path.parent.iterdir()) == [path]
    assert sql(path, "SELECT count(*) FROM messages") == [(0,)]


def test_a_stream_is_never_held_in_memory_whole(path):
    with closing(Store(str(path))) as store:
        tracemalloc.start()
        try:
            store.add("default", long_stream(3000))
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert peak < 25e6 < 60e6 < path.stat().st_size
