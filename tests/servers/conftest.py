import threading
import time
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
import uvicorn

from memreattn import Memory
from memreattn.servers.http import Access, create_app, listen, url_of
from tests.conftest import SMALL_MODEL

SETTINGS = {"preset": "fast", "answerer": SMALL_MODEL, "answer_tokens": 12}
FACTS = ["I adopted a beagle, Biscuit.", "I moved to Lisbon last week.", "The rent is 900 euros."]
DOG = "What is my dog called?"


@contextmanager
def client_of(memory, access=None, queue=8, body_bytes=100_000):
    """A real server on a real socket, in this process, where models load once."""
    app = create_app(memory, access or Access(), queue=queue, body_bytes=body_bytes)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
    with listen("127.0.0.1", 0, loopback_only=True) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            with httpx2.Client(base_url=url_of(listener), timeout=300, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(60)


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory.db", **SETTINGS) as opened:
        yield opened


@pytest.fixture
def serve(memory):
    with ExitStack() as servers:
        yield lambda memory=memory, **options: servers.enter_context(client_of(memory, **options))


@pytest.fixture
def client(serve):
    return serve()


def contents(memory):
    return [message.content for message in memory.messages()]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never came to pass.")
