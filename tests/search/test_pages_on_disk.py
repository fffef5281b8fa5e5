"""Prefilled pages outlive the process, and not their messages."""

from pathlib import Path

import pytest
import torch

from memreattn import Memory

QUERY = "What is my dog called?"
SMALL_PAGES = {"preset": "fast", "page_tokens": 40}


def page_files(store):
    return [path for path in Path(f"{store}-cache").rglob("*") if path.is_file() and path.stat().st_size > 100_000]


@pytest.fixture
def store(tmp_path, facts):
    with Memory(tmp_path / "memory.db", **SMALL_PAGES) as memory:
        memory.add(facts)
        memory.warm()
    return tmp_path / "memory.db"


def read(store, **settings):
    with Memory(store, **SMALL_PAGES | settings) as memory:
        return memory.read(QUERY)


def test_a_reopened_store_prefills_nothing_and_reads_the_same(store):
    shelved, fresh = read(store), read(store, disk_cache_bytes=0)
    assert shelved.cold_pages == 0 and fresh.cold_pages == fresh.n_pages > 1
    assert torch.equal(shelved.attention, fresh.attention) and torch.equal(shelved.background, fresh.background)


def test_other_heads_do_not_take_these_pages(store):
    reading = read(store, heads=[(15, 6), (18, 1)])
    assert reading.cold_pages == reading.n_pages


def test_a_damaged_page_is_prefilled_again(store):
    before, damaged = read(store), page_files(store)[0]
    data = bytearray(damaged.read_bytes())
    data[len(data) // 2] ^= 1
    damaged.write_bytes(data)
    after = read(store)
    assert after.cold_pages == 1 and torch.equal(after.attention, before.attention)


def test_forgetting_removes_a_messages_page_even_with_no_model_loaded(store):
    before = len(page_files(store))
    with Memory(store) as memory:
        memory.forget(ids="dog")
        assert len(page_files(store)) == before - 1
        memory.forget(everything=True)
    assert page_files(store) == []


def test_a_page_that_grows_leaves_no_old_copy(memory):
    for turn in "I adopted a beagle.", "His name is Biscuit.", "He likes socks.":
        memory.add(turn)
        memory.search(QUERY)
    assert len(page_files(memory.settings.store)) == 1
