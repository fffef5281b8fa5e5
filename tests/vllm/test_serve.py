"""`vllm serve`, through the OpenAI-style back end."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from evals.answering import _read_all
from memreattn import AnswererError, Memory, Settings
from memreattn.answer import open_backend
from memreattn.answer.backend import CUT_OFF
from memreattn.answer.vllm import _ENVIRONMENT
from memreattn.models import find_model
from tests.answer.test_server import free_port
from tests.conftest import SMALL_MODEL


@pytest.fixture(scope="module")
def served():
    """The settings that reach it."""
    port, folder = free_port(), find_model(SMALL_MODEL, weights=True)
    options = f"--served-model-name smol --host 127.0.0.1 --port {port} --api-key secret --max-model-len 2048"
    command = [Path(sys.executable).with_name("vllm"), "serve", folder, *options.split()]
    with subprocess.Popen(command, env=os.environ | _ENVIRONMENT, start_new_session=True) as server:
        try:
            for _ in range(3000):
                assert server.poll() is None
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield {"answerer": "smol", "answerer_url": f"http://127.0.0.1:{port}/v1", "answerer_api_key": "secret"}
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_ask_streams_from_memory(served):
    with Memory(":memory:", preset="fast", answer_tokens=16, **served) as memory:
        memory.add("My dog is called Biscuit.", time="2023-05-08")
        assert "Biscuit" in "".join(memory.ask_stream("What is my dog called?", now="2023-06-01"))


def test_a_reply_that_reaches_its_limit_is_marked(served):
    assert list(open_backend(Settings(**served)).generate([("user", "Tell a long story.")], 3))[-1] == CUT_OFF


def test_an_evaluations_requests_go_at_once_and_keep_their_order(served):
    settings, capitals = Settings(**served), {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome"}
    backend = open_backend(settings)
    replies = [backend.generate([("user", f"What is the capital of {country}?")], 10) for country in capitals]
    for capital, text in zip(capitals.values(), _read_all(replies, settings), strict=True):
        assert capital in text


@pytest.mark.parametrize(
    ("wrong", "words", "cause"),
    [({"answerer_api_key": "guess"}, 1, "401"), ({"answerer": "other"}, 1, "does not exist"), ({}, 9000, "context")],
)
def test_a_refusal_gives_the_servers_cause(served, wrong, words, cause):
    with pytest.raises(AnswererError, match=cause):
        list(open_backend(Settings(**served | wrong)).generate([("user", "word " * words)], 8))
