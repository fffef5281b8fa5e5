import asyncio
import threading

import pytest

from memreattn import InputError, Memory
from memreattn.answer.local import LocalBackend
from tests.adapters.conftest import DOG, QUESTION
from tests.conftest import SMALL_MODEL


def test_async_methods_give_the_same_and_leave_the_loop_free(memory, run_async):
    assert run_async(memory.aadd([DOG, "The ferry leaves at noon."], session="s")).added == 2
    assert [hit.text for hit in run_async(memory.asearch(QUESTION, 1, sessions="s"))] == [DOG]
    assert run_async(memory.acontext(QUESTION, k=1)).text == memory.context(QUESTION, k=1).text


def test_an_answer_is_written_off_the_loop(run_async, monkeypatch):
    generate, threads = LocalBackend.generate, set()

    def noting_threads(*arguments):
        for piece in generate(*arguments):
            threads.add(threading.current_thread())
            yield piece

    monkeypatch.setattr(LocalBackend, "generate", noting_threads)
    with Memory(":memory:", preset="fast", answerer=SMALL_MODEL, answer_tokens=3) as memory:
        memory.add(DOG)
        assert [hit.text for hit in run_async(memory.aask(QUESTION)).sources] == [DOG]
    assert threads and threading.main_thread() not in threads


def test_writes_from_many_tasks_are_all_kept(memory, run_async):
    async def write():
        await asyncio.gather(*(memory.aadd(f"note {n}") for n in range(20)))

    run_async(write())
    assert {message.content for message in memory.messages()} == {f"note {n}" for n in range(20)}


def test_errors_reach_the_caller(memory):
    with pytest.raises(InputError, match="empty"):
        asyncio.run(memory.asearch(" "))


def test_a_blocking_call_would_be_noticed(memory, run_async):
    async def blocking():
        memory.add(DOG)

    with pytest.raises(AssertionError, match="blocks the event loop"):
        run_async(blocking())
