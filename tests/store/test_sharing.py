"""Processes share the work of embedding, and one process serves any number of users."""

import os
import signal

import pytest

from memreattn import Memory
from memreattn.index import Index, Indexer
from memreattn.reader.cache import Page
from memreattn.retrieval import stored
from memreattn.store import store

from .support import HANG_SECONDS, finish, fork, found, reachable_from, start

TEXTS = [f"Message {number:02}." for number in range(20)]


def test_processes_embed_each_message_once_between_them(memory, location, tiny, monkeypatch):
    memory.add(TEXTS)
    together, embedded, derive = fork.Barrier(3), fork.Value("i"), Indexer.derive
    by_size = stored._by_size

    def counted(indexer, messages, advance):
        with embedded.get_lock():
            embedded.value += len(messages)
        return derive(indexer, messages, advance)

    def once_all_have_seen_the_work(underived):
        together.wait(HANG_SECONDS)
        return by_size(underived)

    def search():
        with Memory(location, **tiny) as own:
            assert found(own) == TEXTS

    monkeypatch.setattr(Indexer, "derive", counted)
    monkeypatch.setattr(stored, "_by_size", once_all_have_seen_the_work)
    monkeypatch.setattr(stored, "_CHARACTERS_BETWEEN_SAVES", 50)
    finish(*[start(search) for _ in range(3)])
    assert embedded.value == len(TEXTS)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "suspended"])
def test_a_process_that_ends_or_hangs_while_embedding_holds_up_nobody(searchable, location, tiny, monkeypatch, fate):
    def search():
        Indexer.derive = lambda *_: os.kill(os.getpid(), fate)
        found(Memory(location, **tiny))

    searchable.add(TEXTS)
    monkeypatch.setattr(store, "_CLAIM_PATIENCE_SECONDS", 0.1 if fate == signal.SIGSTOP else 10**6)
    child = start(search)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
    try:
        assert found(searchable) == TEXTS
    finally:
        child.kill()
    finish(child, exit_code=-signal.SIGKILL)


@pytest.mark.parametrize(("limit", "value"), [("USERS_HELD", 3), ("CHUNKS_HELD", 6)])
def test_idle_users_leave_the_process_with_their_pages_and_can_come_back(searchable, monkeypatch, limit, value):
    monkeypatch.setattr(stored, limit, value)
    users = [searchable.for_user(f"user{number}") for number in range(8)]
    for number, user in enumerate(users):
        user.add([f"<{number}> one", f"<{number}> two"])
    before = users[1].search("two")
    for user in users[1:]:
        user.search("one")
        users[0].search("one")

    held = reachable_from(searchable)
    pages = [one for one in held if isinstance(one, Page) and one.chunks]
    assert sum(isinstance(one, Index) for one in held) == len(pages) == 3
    assert {one[:3] for one in held if isinstance(one, str) and one.endswith("> one")} == {"<0>", "<6>", "<7>"}
    again = users[1].search("two")
    assert {hit.text: hit.score for hit in again} == pytest.approx({hit.text: hit.score for hit in before}, abs=1e-4)


def test_a_user_larger_than_the_limit_stays_until_another_comes(searchable, monkeypatch):
    monkeypatch.setattr(stored, "CHUNKS_HELD", 1)
    searchable.add(TEXTS)
    searchable.warm()
    assert searchable.read("Which?").cold_pages == 0
