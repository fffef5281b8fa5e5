import io
import json
import sys
from typing import NamedTuple

import pytest

from memreattn import Memory
from memreattn.cli import run

CHAT = [
    {"role": "user", "content": "I adopted a beagle, Biscuit.", "session": "pets", "time": "2024-03-01T10:00"},
    {"role": "assistant", "content": "What a good name for a dog.", "session": "pets", "time": "2024-03-01T10:01"},
    {"role": "user", "content": "I moved to Lisbon last week.", "session": "home", "time": "2024-06-10T18:00"},
    {"role": "user", "content": "The rent is 900 euros.", "session": "home", "time": "2024-06-10T18:05"},
]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def small_models(own_user_folder, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMREATTN_PRESET", "fast")
    monkeypatch.setenv("MEMREATTN_ANSWERER", "HuggingFaceTB/SmolLM2-135M-Instruct")
    monkeypatch.setenv("MEMREATTN_ANSWER_TOKENS", "16")


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process, where models load once."""

    def call(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8"))
        status = run([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return call


@pytest.fixture
def contents(cli):
    return lambda *options: [message["content"] for message in cli("list", "--json", *options).json]


@pytest.fixture
def chat_file(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps(message) + "\n" for message in CHAT))
    return path


@pytest.fixture
def stored():
    """The chat in the default store, with ids m0 to m3 and each message's number as metadata."""
    with Memory() as memory:
        memory.add([message | {"id": f"m{n}", "metadata": {"n": n}} for n, message in enumerate(CHAT)])
    return [message["content"] for message in CHAT]
