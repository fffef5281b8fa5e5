"""Pages on disk come back whole, stay within their budget, and never outlive their messages."""

import os
import random
import shutil
import signal
import stat
from contextlib import closing

import numpy as np
import pytest

from memreattn import Memory
from memreattn.store import Selection, Store
from memreattn.store.sqlite import scrubber
from memreattn.store.sqlite import shelf as shelving

from .support import bytes_beside, eventually, files_limited_to, finish, in_another_process, said, start

KV = b"state of the secret"
ROOM = 1 << 20


@pytest.fixture(autouse=True)
def small_reserve(monkeypatch):
    """The tests also pass on a disk that is nearly full."""
    monkeypatch.setattr(shelving, "RESERVED_BYTES", 0)


@pytest.fixture
def store(memory, path):
    """Its rows 1, 2 and 3 have the ids a, b and c."""
    memory.add([said(f"Message {id_}.", id=id_) for id_ in "abc"])
    with closing(Store(str(path))) as opened:
        yield opened


@pytest.fixture
def shelf(store):
    return store.shelf(ROOM)


def files(path):
    return list(path.parent.rglob("*.page"))


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_page_comes_back_in_any_process_under_its_key_and_rows_alone(shelf, path):
    numbers = np.arange(12, dtype=np.float32).reshape(3, 4)
    in_another_process(lambda: Store(str(path)).shelf(ROOM).put("0a", [2, 1, 1], [numbers, b"", b"end"]))
    assert (shelf.get("0b", [1, 2]), shelf.get("0a", [1]), shelf.get("0a", [1, 3])) == (None, None, None)

    shelf.get("0a", [1, 2])[0] = 7
    assert bytes(shelf.get("0a", [1, 2])) == numbers.tobytes() + b"end"
    shelf.discard("0a", [1, 2])
    assert files(path) == []


def test_a_torn_or_damaged_file_never_gives_other_bytes(shelf, path):
    shelf.put("0a", [1], [KV])
    [file] = files(path)
    sound = file.read_bytes()
    flipped = [sound[:at] + bytes([sound[at] ^ 0x80]) + sound[at + 1 :] for at in range(len(sound))]
    for damaged in flipped:
        file.write_bytes(damaged)
        assert shelf.get("0a", [1]) in (None, KV)
    for damaged in [*(sound[:length] for length in range(len(sound))), sound + b"\0", bytes(len(sound))]:
        file.write_bytes(damaged)
        assert shelf.get("0a", [1]) is None


def test_the_least_recently_used_goes_first(store):
    shelf = store.shelf(3500)
    for key in "abc":
        shelf.put(key, [1], [bytes(1000)])
    shelf.get("a", [1])
    assert shelf.put("d", [1], [bytes(1000)])
    assert not shelf.put("e", [1], [bytes(3500)])
    assert [key for key in "abcde" if shelf.get(key, [1])] == ["a", "c", "d"]


def test_the_disk_keeps_its_reserve_and_a_full_one_raises_nothing(shelf, path, monkeypatch):
    def with_no_room():
        with files_limited_to(10):
            assert not shelf.put("0a", [1], [KV])

    in_another_process(with_no_room)
    monkeypatch.setattr(shelving, "RESERVED_BYTES", shutil.disk_usage(path).total)
    assert not shelf.put("0a", [1], [KV])
    assert files(path) == []


def test_it_is_for_its_owner_alone(store, path):
    def check():
        os.umask(0)
        store.shelf(ROOM).put("0a", [1], [KV])
        folder = path.with_name("memory.db-cache")
        modes = {(one.is_dir(), stat.S_IMODE(one.stat().st_mode)) for one in [folder, *folder.rglob("*")]}
        assert modes == {(True, 0o700), (False, 0o600)}

    in_another_process(check)


def test_there_is_none_where_forget_might_not_reach_it(store, path, tmp_path):
    assert Store(":memory:").shelf(ROOM) is None
    path.chmod(0o660)
    assert store.shelf(ROOM) is None
    path.chmod(0o600)
    path.with_name("memory.db-cache").symlink_to(tmp_path)
    assert store.shelf(ROOM) is None


def test_adding_the_folder_of_a_store_leaves_its_pages_out(shelf, memory, path):
    shelf.put("0a", [1], [KV * 100])
    added = memory.add_file(path.parent)
    assert added.added == 0
    assert "memory.db-cache" in [skipped.position for skipped in added.skipped]


@pytest.mark.usefixtures("large_store")
@pytest.mark.parametrize("change", [lambda m: m.forget(ids="b"), lambda m: m.add(said("redacted", id="b"))])
def test_forgetting_or_replacing_takes_the_pages_of_that_message_at_once(shelf, memory, path, change, monkeypatch):
    monkeypatch.setattr(scrubber.Scrubber, "catch_up_later", lambda _: None)
    for key, rows, data in ("0a", [1, 2], KV), ("0b", [2, 3], KV), ("0c", [1, 3], b"kept"):
        assert shelf.put(key, rows, [data])
    change(memory)
    assert not shelf.put("0a", [1, 2], [KV])
    assert KV not in bytes_beside(path)
    assert shelf.get("0c", [1, 3]) == b"kept"


@pytest.mark.parametrize("step", ["_seal", "write_page", "_mark_used"])
def test_forget_takes_a_page_that_is_being_written(shelf, memory, path, monkeypatch, step):
    original = getattr(shelving, step)

    def forget_first(*arguments):
        monkeypatch.setattr(shelving, step, original)
        memory.forget(ids="a")
        assert files(path) == []
        return original(*arguments)

    monkeypatch.setattr(shelving, step, forget_first)
    assert not shelf.put("0a", [1], [KV])
    assert files(path) == []


def test_what_a_killed_writer_left_is_no_page_and_is_forgotten_too(shelf, memory, path):
    def write():
        shelving._mark_used = die
        shelf.put("0a", [1], [KV])

    finish(start(write), exit_code=-signal.SIGKILL)
    assert KV in bytes_beside(path)
    assert shelf.get("0a", [1]) is None
    memory.forget(ids="a")
    assert files(path) == []


@pytest.mark.parametrize("by", ["opening", "a running process"])
def test_a_killed_forget_is_finished(shelf, memory, path, by):
    def forget():
        scrubber.sweep = die
        memory.forget(ids="a")

    shelf.put("0a", [1], [KV])
    finish(start(forget), exit_code=-signal.SIGKILL)
    assert KV in bytes_beside(path)
    if by == "opening":
        Memory(path).close()
    else:
        eventually(lambda: not memory.scrub_pending)
    assert files(path) == []


@pytest.mark.parametrize("successor", ["none", "a look-alike"])
def test_a_deleted_or_replaced_store_leaves_no_page_to_its_successor(path, tmp_path, successor):
    for location, text in (path, "mine"), (tmp_path / "other.db", "ours"):
        with Memory(location) as memory:
            memory.add(said(text, id="a", time="2024-05-08"))
    with closing(Store(str(path))) as store:
        assert store.shelf(ROOM).put("0a", [1], [KV])
    Memory(path).close()
    assert len(files(path)) == 1

    if successor == "none":
        path.unlink()
    else:
        shutil.copyfile(tmp_path / "other.db", path)
    Memory(path).close()
    assert files(path) == []


def test_writers_racing_a_forget_leave_nothing_of_it(store, memory, path):
    memory.add([said("Soon forgotten.", id=str(row)) for row in range(4, 14)])

    def write(seed):
        rng, shelf = random.Random(seed), store.shelf(10_000)
        while rows := store.rows("default", Selection())[3:]:
            row = rng.choice(rows[:2])
            shelf.put(f"{rng.random()}", [1, row], [b"<%d>" % row * 200])

    writers = [start(write, seed) for seed in range(3)]
    for row in range(4, 14):
        eventually(lambda mark=b"<%d>" % row: mark in bytes_beside(path))
        memory.forget(ids=str(row))
        assert b"<%d>" % row not in bytes_beside(path)
    finish(*writers)
    assert files(path) == []
