"""The files, folders and stdin named on a command line, added one by one."""

import hashlib
import os
import re
import sys
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from memreattn.cli.terminal import label, note
from memreattn.errors import InputError
from memreattn.memory import Memory
from memreattn.types import Skipped

STDIN = "-"
_JSON_LINES = re.compile(rb'\s*\{ *".*\}\r?$', re.MULTILINE)  # A whole object on the first line.
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_REASONS_SHOWN = 5
_POSITIONS_SHOWN = 3


@dataclass
class Outcome:
    """What became of one file or folder."""

    path: str
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    error: str | None = None


def check_inputs(names: Iterable[str]) -> None:
    """Catch a mistyped name before anything is created or changed."""
    for name in names:
        if name != STDIN and not (name and os.path.exists(os.path.expanduser(name))):  # noqa: PTH110, PTH111 (these never raise)
            raise InputError(f"There is no file or folder {name!r}. Check its path.")


def import_all(memory: Memory, names: Iterable[str], session: str | None = None) -> Iterator[Outcome]:
    """One input's failure does not stop the next."""
    for name in names:
        outcome = Outcome(name)
        try:
            if name == STDIN or Path(name).is_fifo():
                with _saved(name) as path:
                    outcome.path = path.name
                    _import_file(memory, path, session, outcome)
            elif (path := Path(name).expanduser()).is_dir():
                _import_folder(memory, path, session, outcome)
            else:
                _import_file(memory, path, session, outcome)
        except InputError as error:
            outcome.error = str(error)
        yield outcome


def show_left_out(outcome: Outcome) -> None:
    """One line for each of the commonest reasons."""
    positions = defaultdict(list)
    for skipped in outcome.skipped:
        positions[skipped.reason].append(skipped.position)
    commonest = sorted(positions.items(), key=lambda item: -len(item[1]))
    for reason, where in commonest[:_REASONS_SHOWN]:
        more = f" and {len(where) - _POSITIONS_SHOWN:,} more" if len(where) > _POSITIONS_SHOWN else ""
        note(label(f"  Left out {', '.join(where[:_POSITIONS_SHOWN])}{more}: {reason}").plain, style="yellow")
    if others := sum(len(where) for _, where in commonest[_REASONS_SHOWN:]):
        note(f"  Left out {others:,} more for other reasons. `memreattn add --json` lists them all.", style="yellow")


def _import_file(memory: Memory, path: Path, session: str | None, outcome: Outcome, prefix: str = "") -> None:
    result = memory.add_file(path, session=session)
    outcome.added += result.added
    outcome.replaced += result.replaced
    outcome.unchanged += result.unchanged
    outcome.skipped += [Skipped(prefix + skipped.position, skipped.reason) for skipped in result.skipped]


def _import_folder(memory: Memory, folder: Path, session: str | None, outcome: Outcome) -> None:
    """Folders hold all sorts of files, so one that cannot be read is left out, and is no error."""

    def leave_out(error: OSError) -> None:
        outcome.skipped.append(Skipped(os.path.relpath(error.filename, folder), str(error.strerror)))

    for parent, folders, files in os.walk(folder, onerror=leave_out):
        folders[:] = _visible(folders)
        for path in filter(Path.is_file, (Path(parent, name) for name in _visible(files))):
            relative = str(path.relative_to(folder))
            try:
                _import_file(memory, path, session, outcome, prefix=f"{relative}, ")
            except InputError as error:
                outcome.skipped.append(Skipped(relative, str(error)))
    if not (outcome.added or outcome.replaced or outcome.unchanged):
        raise InputError(f"The folder {folder} has no messages or documents that can be read.")


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


@contextmanager
def _saved(pipe: str) -> Iterator[Path]:
    """A pipe's bytes in a file that is named after them: a repeat adds nothing, and new text replaces no old text."""
    data = sys.stdin.buffer.read() if pipe == STDIN else Path(pipe).read_bytes()
    if not data.strip():
        raise InputError("Nothing came through the pipe. Check the command that feeds it.")
    start = data.removeprefix(BOM_UTF8)
    suffix = ".jsonl" if _JSON_LINES.match(start) else ".json" if _JSON.match(start) else ".txt"
    folder = user_data_path("memreattn", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"stdin-{hashlib.blake2b(data, digest_size=6).hexdigest()}{suffix}"
    path.touch(mode=0o600)
    try:
        path.write_bytes(data)
        yield path
    finally:
        path.unlink(missing_ok=True)
