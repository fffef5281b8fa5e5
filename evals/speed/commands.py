"""Whole commands, from the start of their process."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from evals.speed.bench import Bench
from evals.speed.meters import seconds
from evals.speed.results import Row
from memreattn.models import load_tokenizer


def storing(bench: Bench) -> Iterator[Row]:
    note, store = bench.scratch / "note.txt", ["--store", str(bench.scratch / "commands.db")]
    note.write_text("The lighthouse was built in 1861.")
    commands = [
        ["--help"],
        ["add", str(note), *store],
        ["list", *store],
        ["export", *store],
        ["forget", "--everything", "--yes", *store],
    ]
    logs = [_run("-X", "importtime", "-m", "memreattn", *command) for command in commands]
    yield Row(
        "of " + ", ".join(f"`{command[0]}`" for command in commands) + ": those that import torch",
        sum(bool(re.search(r"\| +torch$", log, re.MULTILINE)) for log in logs),
        len(commands),
        "all of them",
        at_most=0,
        unit="commands",
    )


def book(bench: Bench) -> Iterator[Row]:
    path = bench.paths.get("book") or _history_as_text(bench)
    tokens = load_tokenizer(bench.model).count(path.read_text("utf-8", "replace"))
    command = ["search", "What happened at the end?", "--from", str(path), "--model", bench.model]
    yield Row(
        f"`search --from` on a text of {tokens:,} tokens",
        seconds(_run, "-m", "memreattn", *command),
        note="The whole command, which is always cold: it starts, loads the models, indexes and reads."
        + ("" if bench.paths.get("book") else " The long history's text stands in for a book."),
    )


def _history_as_text(bench: Bench) -> Path:
    path = bench.scratch / "book.txt"
    path.write_text("\n\n".join(message.content for message in bench.long.messages), "utf-8")
    return path


def _run(*arguments: str) -> str:
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"python {' '.join(arguments)} failed: {done.stderr[-500:]}")
    return done.stderr
