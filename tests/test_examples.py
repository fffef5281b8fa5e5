import io
import runpy
import sys
from pathlib import Path

import pytest

from memreattn import Memory

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run_example(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMREATTN_PRESET", "fast")
    monkeypatch.setenv("MEMREATTN_ANSWERER", "HuggingFaceTB/SmolLM2-135M-Instruct")
    monkeypatch.setenv("MEMREATTN_ANSWER_TOKENS", "16")

    def run(name, *arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_demo_shows_its_evidence(run_example):
    opening, shown = run_example("demo.py", "What is my sister allergic to?").split("\n", 1)
    assert opening == "Stored 200 messages of a model-written chat, from January to August 2025."
    assert "Leila" in shown.partition("\nSources\n")[2]


def test_the_long_document_shows_the_passage_that_answers(run_example):
    shown = run_example("long_document.py", str(EXAMPLES / "data" / "handbook.md"), "How often is the oil changed?")
    quoted = " ".join(line.removeprefix("   | ") for line in shown.splitlines() if line.startswith("   | "))
    assert "every 250 running hours" in quoted


def test_the_chatbot_remembers_across_restarts(run_example):
    run_example("chatbot.py", stdin="My dog is called Biscuit.\n")
    assert "Biscuit" in run_example("chatbot.py", stdin="What is my dog called?\n")
    with Memory("chatbot.db") as memory:
        assert [message.role for message in memory.messages()] == ["user", "assistant"] * 2
