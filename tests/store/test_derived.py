"""Derived data is kept, is safe to lose, and never outlives its use."""

import pytest

from memreattn import Memory
from memreattn.store.derived import RECIPES_KEPT

from .support import found, open_writer, sql

HISTORY = ["I adopted a beagle.", "We moved to Lisbon. " * 60, "The red car is sold."]


def search(location, settings):
    with Memory(location, **settings) as memory:
        return memory.search("Which dog?", k=10)


@pytest.fixture
def hits(location, tiny):
    with Memory(location) as memory:
        memory.add(HISTORY)
    return search(location, tiny)


def test_it_is_derived_once(location, tiny, hits):
    sql(location, "UPDATE derived SET serial = -serial")  # Anything derived again would get a new, positive number.
    assert search(location, tiny) == hits
    assert sql(location, "SELECT count(*), max(serial) < 0 FROM derived") == [(len(HISTORY), True)]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM derived",
        "UPDATE derived SET data = x''",
        "UPDATE derived SET data = zeroblob(length(data))",
        "UPDATE derived SET data = substr(data, 1, length(data) - 1)",
        "UPDATE derived SET data = CAST(substr(data, 1, 20) || x'5555' || substr(data, 23) AS BLOB)",
        "UPDATE derived SET data = 'text'",
        "UPDATE derived SET data = substr(data, 1, 20) || x'ff'",
        "UPDATE derived SET data = 7",
    ],
)
def test_missing_or_corrupt_data_is_rebuilt(path, tiny, hits, damage):
    sound = sql(path, "SELECT row, data FROM derived ORDER BY row")
    sql(path, damage)
    assert search(path, tiny) == hits
    assert sql(path, "SELECT row, data FROM derived ORDER BY row") == sound


@pytest.mark.parametrize("setting", ["embedder", "chunk_tokens"])
def test_changed_settings_derive_anew(location, tmp_path, tiny, other_embedder, hits, setting):
    changed = tiny | {setting: other_embedder if setting == "embedder" else 32}
    with Memory(location) as used, Memory(tmp_path / "fresh.db") as fresh:
        fresh.add(used.messages())
    assert search(location, changed) == search(tmp_path / "fresh.db", changed) != hits
    assert search(location, tiny) == hits


def test_abandoned_recipes_do_not_pile_up(location, tiny, hits):
    [(first,)] = sql(location, "SELECT DISTINCT recipe FROM derived")
    for extra in range(RECIPES_KEPT):
        search(location, tiny | {"chunk_tokens": 64 + extra})
    assert sql(location, "SELECT count(*) FROM derived") == [(RECIPES_KEPT * len(HISTORY),)]
    assert (first,) not in sql(location, "SELECT recipe FROM derived")


def test_a_search_does_not_wait_out_a_long_write(searchable, location):
    searchable.add("Not indexed yet.")
    with open_writer(location):
        assert found(searchable) == ["Not indexed yet."]
