"""After `forget` or a replacement, no byte of the old message is left in the store's files."""

import os
import random
import re
import signal
import subprocess
import sys

import pytest

from memreattn import Memory
from memreattn.index import Indexer
from memreattn.reader.cache import Page
from memreattn.store.sqlite import scrubber

from .support import (
    bytes_beside,
    contents,
    eventually,
    finish,
    found,
    in_another_process,
    is_file,
    open_reader,
    reachable_from,
    said,
    sql,
    start,
)

SECRET = "my password is swordfish"


def holds_secret(path):
    return b"swordfish" in bytes_beside(path)


def test_every_field_goes_and_so_does_the_user(memory, path):
    memory.add("kept")
    fields = ("content", "id", "name", "session", "source", "title")
    user = memory.for_user("swordfish@example.com")
    user.add({"role": "user", "metadata": {"note": SECRET}} | dict.fromkeys(fields, SECRET))
    user.add_document(f"{SECRET}. " * 5000)
    assert holds_secret(path)

    user.forget(everything=True)
    assert not holds_secret(path)
    assert not memory.scrub_pending
    assert contents(memory) == ["kept"]


def test_replaced_text_goes(memory, path):
    memory.add(said(SECRET, id="a"))
    memory.add(said("redacted", id="a"))
    assert not holds_secret(path)


def test_copies_left_by_page_splits_go(memory, path):
    """Rows of uneven size, deleted here and there, are what `secure_delete` alone misses."""
    rng = random.Random(0)
    left = {f"<{number}>" for number in range(1500)}
    memory.add([said(mark * rng.randint(1, 80), id=mark) for mark in sorted(left)])
    while left:
        doomed = rng.sample(sorted(left), 300)
        memory.forget(ids=doomed)
        left -= set(doomed)
        assert {mark.decode() for mark in re.findall(rb"<\d+>", bytes_beside(path))} == left


def test_embeddings_go(searchable, path):
    [secret, _] = searchable.add([SECRET, "The weather is mild."]).ids
    searchable.warm()
    [(gone,), (kept,)] = sql(path, "SELECT data FROM derived ORDER BY row")
    assert gone in bytes_beside(path)

    searchable.forget(ids=secret)
    files = bytes_beside(path)
    assert kept in files
    assert not any(gone[at : at + 12] in files for at in range(12, len(gone) - 12))
    assert found(searchable) == ["The weather is mild."]


@pytest.mark.parametrize("how", ["forget", "replace"])
def test_the_text_its_terms_and_its_kv_state_leave_the_process(searchable, how):
    def traces():
        held = reachable_from(searchable)
        pages = {Page for one in held if isinstance(one, Page) and one.chunks}
        return pages | {str for one in held if isinstance(one, str) and "swordfish" in one}

    searchable.add([said(SECRET, id="a"), "On the same page."])
    searchable.search("Which password?")
    assert traces() == {Page, str}
    if how == "forget":
        searchable.forget(ids="a")
    else:
        searchable.add(said("redacted", id="a"))
    assert not traces()


def test_an_indexer_racing_a_forget_cannot_bring_the_text_back(searchable, location, monkeypatch):
    [secret, _] = searchable.add([SECRET, "kept"]).ids
    derive = Indexer.derive

    def forget_between_deriving_and_saving(*arguments):
        derived = derive(*arguments)
        monkeypatch.setattr(Indexer, "derive", derive)
        with Memory(location) as other:
            other.forget(ids=secret)
            other.add("newer")
        return derived

    monkeypatch.setattr(Indexer, "derive", forget_between_deriving_and_saving)
    assert found(searchable, "password") == ["kept", "newer"]
    assert sql(location, "SELECT count(*) FROM derived") == [(2,)]
    assert not is_file(location) or not holds_secret(location)


def test_behind_a_reader_scrubbing_is_pending_then_finishes_unasked(searchable, path):
    searchable.add(said(SECRET, id="a"))
    with open_reader(path):
        assert searchable.forget(ids="a") == 1
        searchable.add("The chat goes on.")
        assert found(searchable) == ["The chat goes on."]
        assert searchable.scrub_pending
        assert holds_secret(path)
    eventually(lambda: not holds_secret(path))
    eventually(lambda: not searchable.scrub_pending)


@pytest.mark.usefixtures("large_store")
def test_a_large_store_is_scrubbed_in_the_background_during_a_chat(memory, path):
    memory.forget(ids=memory.add(SECRET).ids)
    eventually(lambda: memory.add("Still chatting.") and not memory.scrub_pending)
    assert not holds_secret(path)


@pytest.mark.usefixtures("large_store")
def test_the_rewrite_waits_for_a_lull_but_the_row_goes_sooner(memory, path, monkeypatch):
    monkeypatch.setattr(scrubber, "_VACUUM_BYTES_PER_SECOND", 1)
    memory.forget(ids=memory.add(SECRET).ids)
    eventually(lambda: not holds_secret(path))
    assert memory.scrub_pending


@pytest.mark.usefixtures("large_store")
def test_close_finishes_scrubbing(memory, path):
    with Memory(path) as brief:
        brief.forget(ids=brief.add(SECRET).ids)
    assert not holds_secret(path)  # `memory` is still open, so SQLite's own clean-up at the last close has not run.
    assert not brief.scrub_pending


def test_close_does_not_wait_for_a_reader(memory, path):
    memory.add(said(SECRET, id="a"))
    with open_reader(path):
        memory.forget(ids="a")
        memory.close()
    assert memory.scrub_pending


def test_a_script_that_never_closes_a_large_store_leaves_it_scrubbed(memory, path):
    memory.add([said(SECRET, id="a"), *["filler " * 200] * 3000])
    script = "import sys, memreattn; memory = memreattn.Memory(sys.argv[1]); memory.forget(ids='a')"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert not holds_secret(path)


def forget_and_be_killed(path):
    def child():
        memory = Memory(path)
        memory.add(said(SECRET, id="a"))
        with open_reader(path):
            memory.forget(ids="a")
            os.kill(os.getpid(), signal.SIGKILL)

    finish(start(child), exit_code=-signal.SIGKILL)
    assert holds_secret(path)


def test_the_next_open_scrubs_after_a_kill(path):
    forget_and_be_killed(path)
    with Memory(path) as memory:
        assert not holds_secret(path)
        assert not memory.scrub_pending
        assert contents(memory) == []


def test_a_running_process_takes_over_at_its_next_search(searchable, path):
    searchable.add("kept")
    forget_and_be_killed(path)
    assert found(searchable) == ["kept"]
    eventually(lambda: not holds_secret(path))


def test_another_process_sees_writes_and_deletions_at_its_next_search(searchable, location):
    def change():
        with Memory(location) as other:
            other.forget(ids="a")
            other.add([said("replaced", id="b"), "added"])

    searchable.add([said(SECRET, id="a"), said("original", id="b")])
    assert found(searchable) == [SECRET, "original"]
    in_another_process(change)
    assert found(searchable) == ["added", "replaced"]
