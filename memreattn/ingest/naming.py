"""From the names that people use for what they imported to the names that are stored."""

import re
from pathlib import Path

from memreattn.errors import InputError


def sources_named(given: str, stored: list[str]) -> list[str]:
    """A path names a file, or all that is in a folder or ZIP file. So does a file's name, if no other has it."""
    if not given:
        return []  # As a path, it would be the working folder.

    def within(path: Path) -> list[str]:
        return [source for source in stored if source == given or Path(source).is_relative_to(path)]

    if exact := within(Path(given).expanduser().resolve()):
        return exact
    files = {path for source in map(Path, stored) for path in (source, *source.parents) if path.name == given}
    files = {path for path in files if str(path) in stored or path.suffix.lower() == ".zip"}
    if len(files) > 1:
        paths = ", ".join(sorted(map(str, files)))
        raise InputError(f"Several sources are named {given!r}. Give one of these paths: {paths}")
    return within(files.pop()) if files else []


def scoped_sessions(name: str, stored: list[str]) -> list[str]:
    """The imported sessions that their files called `name`."""
    return [each for each in stored if re.fullmatch(re.escape(name) + "@[0-9a-f]{8}", each)]
