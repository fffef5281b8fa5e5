"""What only a real process shows."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from memreattn import Memory
from memreattn.cli.reference import reference

COMMAND = [sys.executable, "-m", "memreattn"]


@pytest.fixture(autouse=True)
def buffered_as_usual(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def test_storing_commands_never_import_torch(chat_file):
    script = """
import sys
from memreattn.cli import run
for line in ["--help", "ask --help", "add chat.jsonl", "list", "export", "forget --everything --yes"]:
    assert run(line.split()) == 0, line
assert not {"torch", "transformers"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Forgot 4 messages." in done.stdout


@pytest.mark.parametrize("command", ["list", "export"])
def test_a_closed_pipe_ends_a_command_quietly(stored, command):
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([*COMMAND, command], stdout=write_end, stderr=PIPE)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_an_export_to_a_full_disk_fails(stored):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "export"], stdout=full, stderr=PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: [Errno 28] No space left on device\n")


def test_ctrl_c_ends_a_command_quietly(stored, contents):
    with subprocess.Popen(
        [*COMMAND, "forget", "--everything"],
        stdin=PIPE,
        stderr=PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs inherit "ignore".
    ) as process:
        assert b"[y/N]" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
    assert contents() == stored


def test_a_terminal_that_lacks_a_character_gets_an_escape(monkeypatch):
    with Memory() as memory:
        memory.add("成语")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert rb"\u6210\u8bed" in subprocess.run([*COMMAND, "list"], capture_output=True, check=True).stdout


def test_the_command_reference_is_current():
    written = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")
    assert written == reference(), "Run `make docs`."
