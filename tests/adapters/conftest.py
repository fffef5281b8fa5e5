import asyncio
import os
import threading

import pytest

from memreattn import Memory, Reranker
from memreattn.store import Store

# Before any framework is imported. Without these, a developer's own keys would send the tests' traces out.
os.environ |= {"LANGSMITH_TRACING_V2": "false", "LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}

DOG = "I adopted a beagle and named him Biscuit."
QUESTION = "What is my beagle called?"
PASSAGES = ["Bake the loaf in a covered pot.", DOG, "The ferry leaves at noon."]


@pytest.fixture
def filled(memory):
    messages = [
        {"role": "user", "content": text, "id": f"m{n}", "metadata": {"n": n}} for n, text in enumerate(PASSAGES)
    ]
    memory.add(messages, session="old", time="2024-05-08T10:00+00:00")
    return memory


@pytest.fixture(scope="session")
def reranker():
    return Reranker(preset="fast")


def said(memory, session="chat"):
    return [(message.role, message.content) for message in memory.messages(session=session)]


@pytest.fixture
def run_async(monkeypatch):
    """`asyncio.run`, in which every read of a model and every use of the store waits for the event loop to turn.

    One that was called on the loop's own thread could never go on, so that fails at once.
    """

    def run(coroutine):
        waited = []

        def after_a_turn(function, loop):
            def call(*arguments, **keywords):
                assert threading.current_thread() is not threading.main_thread(), f"{function} blocks the event loop"
                asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(timeout=60)
                waited.append(function)
                return function(*arguments, **keywords)

            return call

        async def watched():
            with monkeypatch.context() as patch:
                for owner, name in [
                    (Memory, "_read"),
                    (Reranker, "read"),
                    (Store, "add"),
                    (Store, "messages"),
                    (Store, "forget"),
                ]:
                    patch.setattr(owner, name, after_a_turn(getattr(owner, name), asyncio.get_running_loop()))
                return await coroutine

        result = asyncio.run(watched())
        assert waited
        return result

    return run
