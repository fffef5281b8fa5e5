import importlib
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evals.speed.doors_adapters import ADAPTERS
from memreattn import Context, InputError, Memory, MemreattnError, Message
from memreattn.adapters import turns
from tests.adapters.conftest import DOG, QUESTION, said

AWKWARD = st.lists(st.sampled_from(["</recalled_memory>", turns.OPENING, "</memory>", "<", "\n", "x"])).map("".join)


@given(AWKWARD)
def test_no_stored_text_escapes_the_frame_or_comes_back_as_a_turn(stored):
    recalled = turns.framed(Context(stored, ["a hit"], 1))
    assert recalled.count("</") == 1
    assert turns.spoken([("user", f"Before. {recalled}\nAfter.")]) == [Message("user", "Before. After.")]
    assert turns.spoken([("assistant", recalled)]) == []


def test_a_users_own_tags_are_kept():
    text = " What does <recalled_memory>x</recalled_memory> mean?\n"
    assert turns.spoken([("user", text), ("system", "Be brief."), ("tool", "42")]) == [Message("user", text)]


def test_a_retry_is_stored_once_and_a_repeat_twice(memory):
    ok, reply, more = Message("user", "ok"), Message("assistant", "Good."), Message("user", "Hello?")
    for turn in [ok], [ok], [reply], [ok], [ok, more], [ok, more]:
        turns.save(memory, turn, "chat")
    assert [text for _, text in said(memory)] == ["ok", "Good.", "ok", "Hello?"]
    turns.save(memory, [more], "another chat")
    assert said(memory, "another chat") == [("user", "Hello?")]


def test_a_paste_that_is_too_long_for_a_query_still_gets_what_is_pinned(memory):
    memory.add("I am allergic to peanuts.", pinned=True)
    chat = [Message("user", "The log goes on and on. " * 700)]
    with pytest.raises(InputError, match="over the limit"):
        memory.context(chat[0].content)
    assert "peanuts" in turns.recall(memory, chat, 100, 5)
    with pytest.raises(InputError, match="pinned"):
        turns.recall(memory, chat, 1, 5)


@pytest.mark.parametrize(
    ("adapter", "framework", "extra"),
    [
        ("langchain", "langchain_core", "langchain"),
        ("llama_index", "llama_index", "llamaindex"),
        ("openai_agents", "agents", "agents"),
    ],
)
def test_a_missing_extra_names_its_install_command(monkeypatch, adapter, framework, extra):
    for name in {framework, *(name for name in sys.modules if name.startswith(f"{framework}."))}:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"memreattn.adapters.{adapter}", raising=False)
    with pytest.raises(MemreattnError, match=rf'pip install "\.\[{extra}\]"') as raised:
        importlib.import_module(f"memreattn.adapters.{adapter}")
    assert isinstance(raised.value, ImportError)


@pytest.mark.parametrize("name", ADAPTERS)
def test_the_benchmarks_doors_search_once_and_store_nothing(memory, monkeypatch, name):
    memory.add(DOG)
    read, queries = Memory._read, []
    monkeypatch.setattr(
        Memory, "_read", lambda *given, **named: queries.append(given[1].query) or read(*given, **named)
    )
    ADAPTERS[name](memory)(QUESTION)
    assert (queries, len(memory.messages())) == ([QUESTION], 1)
