"""A limit on the size of files stands in for a full disk. It applies to a whole process, so children run under it."""

from contextlib import closing

import pytest

from memreattn import Memory
from memreattn.errors import StoreError
from memreattn.store import Store
from memreattn.types import Message

from .support import bytes_beside, contents, eventually, files_limited_to, found, in_another_process, said, sql


def test_what_was_acknowledged_stays_and_writing_resumes_with_room(path):
    def fill():
        acknowledged = []
        with Memory(path) as memory:
            with files_limited_to(400_000), pytest.raises(StoreError, match="room"):
                for number in range(100):
                    batch = [f"{number} {part} " + "x" * 5000 for part in range(5)]
                    memory.add(batch)
                    acknowledged += batch
            memory.add("There is room again.")
        with Memory(path) as memory:
            assert contents(memory)[:-1] == acknowledged != []

    in_another_process(fill)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_a_stream_with_no_room_to_wait_adds_nothing(path):
    def overflow():
        with closing(Store(str(path))) as store, files_limited_to(1_000_000), pytest.raises(StoreError, match="room"):
            store.add("default", (Message("user", f"{number:10000}") for number in range(1000)))

    in_another_process(overflow)
    assert sql(path, "SELECT count(*) FROM messages") == [(0,)]


def test_a_search_works_when_nothing_can_be_saved(path, tiny):
    def search():
        with Memory(path, **tiny) as memory:
            memory.add("Not indexed yet.")
            with files_limited_to(0):
                assert found(memory) == ["Not indexed yet."]

    in_another_process(search)
    assert sql(path, "SELECT count(*) FROM derived") == [(0,)]


def test_forgetting_succeeds_with_no_room_to_scrub_and_scrubs_once_there_is(path):
    with Memory(path) as memory:
        memory.add([said("swordfish", id="a"), *["filler " * 100] * 1000])

    def forget():
        with Memory(path) as memory:
            with files_limited_to(200_000):
                assert memory.forget(ids="a") == 1
                assert len(memory.messages()) == 1000
                assert memory.scrub_pending
            eventually(lambda: not memory.scrub_pending)
            assert b"swordfish" not in bytes_beside(path)

    in_another_process(forget)
