"""Writing to the terminal. Text from a store, a file or a model goes through `plain`, so it stays text."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from memreattn.escaping import plain

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

_INDENT = " " * 3


def label(text: str, style: str = "") -> Text:
    """A name, title or path, which may not start a line of its own."""
    return Text(plain(text).replace("\n", " "), style=style)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show(line: Text | str = "") -> None:
    """A line of results, unbroken, so that it can be copied and `grep` sees it whole."""
    stdout.print(plain(line) if isinstance(line, str) else line, soft_wrap=True)


def show_quoted(text: str) -> None:
    """Stored text, indented so that none of its lines can pass for ours."""
    quoted = Text(plain(text).strip())
    for line in quoted.wrap(stdout, max(stdout.width - len(_INDENT), 20)) if stdout.is_terminal else quoted.split():
        line.rstrip()
        show(Text(_INDENT) + line)


def show_stream(pieces: Iterable[str]) -> str:
    """Show a model's text as it is written, and return all of it."""
    pieces = iter(pieces)
    with waiting("Answering"):
        text = next((piece.lstrip() for piece in pieces if piece.strip()), "")
    if stdout.is_terminal:
        with Live(Text(plain(text)), console=stdout, refresh_per_second=12) as live:  # Wraps at words.
            for piece in pieces:
                text += piece
                live.update(Text(plain(text).rstrip()))
        return text.rstrip()
    try:
        stdout.out(plain(text), end="")
        for piece in pieces:
            text += piece
            stdout.out(plain(piece), end="")
    finally:
        stdout.line()
    return text.rstrip()


def show_json(value: object) -> None:
    """Dataclasses and times included. All but printable ASCII is escaped."""
    sys.stdout.write(json.dumps(value, indent=2, default=_json_value) + "\n")


def note(message: str, style: str = "dim") -> None:
    """A remark that is no part of the results."""
    stderr.print(Text(plain(message), style=style), soft_wrap=not stderr.is_terminal)


def show_error(error: Exception | str) -> None:
    stderr.print(Text.assemble(("Error: ", "bold red"), plain(str(error))), soft_wrap=True)


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    """Says what is going on until it is done. It stands still, so that a progress bar can take its place."""
    if not stderr.is_terminal:
        yield
        return
    stderr.print(Text(f"{doing}…", style="dim"), end="\r")
    try:
        yield
    finally:
        stderr.out(" " * (len(doing) + 1), end="\r")


def _json_value(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else asdict(value)
