"""The files, folders and stdin named on a command line, added one by one."""

import hashlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from memreattn.cli.terminal import label, note
from memreattn.errors import InputError
from memreattn.memory import Memory
from memreattn.types import Skipped

STDIN = "-"
_REASONS_SHOWN = 5
_POSITIONS_SHOWN = 3


@dataclass(frozen=True)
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
        try:
            with _stdin_as_file() if name == STDIN else nullcontext(Path(name)) as path:
                result = memory.add_file(path, session=session)
        except InputError as error:
            yield Outcome(name, error=str(error))
        else:
            shown = path.name if name == STDIN else name
            yield Outcome(shown, result.added, result.replaced, result.unchanged, result.skipped)


def show_left_out(outcome: Outcome) -> None:
    """One line for each of the commonest reasons."""
    positions = defaultdict(list)
    for skipped in outcome.skipped:
        positions[skipped.reason].append(skipped.position)
    commonest = sorted(positions.items(), key=lambda item: -len(item[1]))
    for reason, where in commonest[:_REASONS_SHOWN]:
        more = f" and {len(where) - _POSITIONS_SHOWN:,} more" if len(where) > _POSITIONS_SHOWN else ""
        note(label(f"  Left out {'; '.join(where[:_POSITIONS_SHOWN])}{more}: {reason}").plain, style="yellow")
    if others := sum(len(where) for _, where in commonest[_REASONS_SHOWN:]):
        note(f"  Left out {others:,} more for other reasons. `memreattn add --json` lists them all.", style="yellow")


@contextmanager
def _stdin_as_file() -> Iterator[Path]:
    """Named after its bytes, so that it never passes for an edit of earlier input, and can be forgotten by name."""
    data = sys.stdin.buffer.read()
    if not data.strip():
        raise InputError("Nothing came through the pipe. Check the command that feeds it.")
    folder = user_data_path("memreattn", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"stdin-{hashlib.blake2b(data, digest_size=6).hexdigest()}"
    path.touch(mode=0o600)
    try:
        path.write_bytes(data)
        yield path
    finally:
        path.unlink(missing_ok=True)
