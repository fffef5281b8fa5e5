"""What only a server can get wrong. Every test that takes `location` and no `path` runs on it too."""

import secrets
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memreattn import Memory
from memreattn.errors import StoreError
from memreattn.index import Indexer
from memreattn.store import Revision, Store, file_of
from memreattn.store.writing import Writer
from memreattn.types import Message

from .postgres import PASSWORD
from .support import HANG_SECONDS, contents, eventually, found, said, sql


@pytest.fixture
def url(postgres):
    return postgres.new_schema()


def refusal(action, match):
    """All that a log would show of the error."""
    with pytest.raises(StoreError, match=match) as raised:
        action()
    return "".join(traceback.format_exception(raised.value)) + repr(raised.value)


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [
        ("ann:{secret}x@{address}/postgres", "password authentication failed"),
        ("ann:{secret}@{address}/missing", "does not exist"),
        ("ann@{address}/missing?password={secret}&sslpassword={secret}", "does not exist"),
        ("ann:{secret}@{address}/postgres?colour=red", "invalid connection option"),
        ("ann:{secret}@{address}/postgres?connect_timeout=soon", "connect_timeout"),
        ("ann:{secret}@/postgres?host={address}&port=x", "do not pair up"),
        ("ann:a@{secret}@{address}/postgres", "%40"),
        ("{address}/postgres?password=a@{secret}", "%40"),
        ("ann:{secret}/postgres", "cannot be parsed"),
    ],
)
def test_no_error_shows_the_password(postgres, spelling, meaning):
    url = "postgresql://" + spelling.format(secret=PASSWORD, address=f"127.0.0.1:{postgres.port}")
    assert PASSWORD not in refusal(lambda: Memory(url), meaning)


def test_no_repr_or_log_shows_the_password(url, caplog):
    caplog.set_level("DEBUG", "sqlalchemy")
    with Memory(url.replace("postgresql:", "postgres:")) as memory:
        memory.add("Hello.")
        shown = memory, memory.settings, str(memory.settings), vars(memory._store), vars(memory._store._database)
    assert "INSERT" in caplog.text
    assert PASSWORD not in repr(shown) + caplog.text + refusal(memory.messages, "is closed")


def test_the_missing_extra_is_named(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    refusal(lambda: Memory(url), r"\[postgres\]")


def test_it_has_no_file_and_no_shelf(url):
    with closing(Store(url)) as store:
        assert (file_of(url), store.shelf(10**9)) == (None, None)


def test_another_programs_tables_are_refused_and_a_schema_beside_them_is_not(postgres):
    url = postgres.new_database()
    sql(url, "CREATE TABLE messages (body TEXT); CREATE SCHEMA memory")
    refusal(lambda: Memory(url), "another program's database")
    with Memory(url + "?options=-csearch_path%3Dmemory") as memory:
        memory.add("Hello.")
    assert sql(url, "SELECT content FROM memory.messages") == [("Hello.",)]


def test_a_database_that_cannot_hold_all_text_is_refused(postgres):
    refusal(lambda: Memory(postgres.new_database("ENCODING LATIN1 TEMPLATE template0")), "Create it in UTF8")


def test_what_the_server_cannot_hold_is_refused_whole_and_not_quoted(url):
    long_id = secrets.token_hex(3000)
    with Memory(url) as memory:
        assert long_id[:9] not in refusal(lambda: memory.add(["one", said("two", id=long_id)]), "2,600 bytes")
        refusal(lambda: memory.for_user("a\0").add("three"), "NUL")
        assert contents(memory) == []


def test_a_read_only_connection_can_search(url, tiny):
    with Memory(url) as memory:
        memory.add("kept")
    with Memory(url + "%20-cdefault_transaction_read_only%3Don", **tiny) as memory:
        refusal(lambda: memory.add("new"), "is read-only")
        assert found(memory) == ["kept"]


def test_scrubbing_is_never_called_done(url):
    with Memory(url) as memory:
        ids = memory.add("secret").ids
        assert not memory.scrub_pending
        memory.forget(ids=ids)
    assert memory.scrub_pending


def test_a_row_that_commits_late_is_not_passed_over(url, monkeypatch):
    """Had the quick write committed first, a reader would have moved on past the slow one's lower row."""
    numbered, may_commit, write = threading.Event(), threading.Event(), Writer._write_batch

    def held_back(writer, batch):
        write(writer, batch)
        if batch[0].content == "slow":
            numbered.set()
            may_commit.wait(HANG_SECONDS)

    monkeypatch.setattr(Writer, "_write_batch", held_back)
    with closing(Store(url)) as store, ThreadPoolExecutor() as pool:
        slow = pool.submit(store.add, "ann", [Message("user", "slow")])
        numbered.wait(HANG_SECONDS)
        quick = pool.submit(store.add, "ann", [Message("user", "quick")])
        eventually(lambda: quick.done() or sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        store.add("bob", [Message("user", "Another user does not wait.")])
        meanwhile = store.changes("ann", Revision(), "recipe")
        may_commit.set()
        assert (slow.result().added, quick.result().added, meanwhile) == (1, 1, None)
        assert [new.message.content for new in store.changes("ann", Revision(), "recipe").new] == ["slow", "quick"]


def test_it_recovers_from_a_crash_of_the_server_even_in_the_middle_of_indexing(postgres, url, tiny, monkeypatch):
    derive = Indexer.derive

    def restart_meanwhile(*arguments):
        monkeypatch.setattr(Indexer, "derive", derive)
        postgres.crash()
        try:
            assert PASSWORD not in refusal(lambda: memory.add("lost"), "cannot be reached")
        finally:
            postgres.start()
        return derive(*arguments)

    with Memory(url, **tiny) as memory:
        memory.add("before")
        monkeypatch.setattr(Indexer, "derive", restart_meanwhile)
        assert found(memory) == ["before"]
        memory.add("after")
        assert found(memory) == ["after", "before"]
