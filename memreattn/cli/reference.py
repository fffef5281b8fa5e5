"""Writes docs/commands.md: `python -m memreattn.cli.reference`."""

import sys
from collections.abc import Iterable
from typing import Any

from typer.core import TyperGroup
from typer.main import get_command

from memreattn.cli.app import app

_OPENING = """\
# Commands

<!-- Generated from memreattn/cli by `make docs`. -->

Options follow the command's name. `python -m memreattn` is the same as `memreattn`.

- Results go to stdout; notes, progress and errors go to stderr.
- The exit status is 0 for success, 1 for an error, 2 for a misspelt or missing option and 130 after Ctrl-C.
- Any setting can be given as a `MEMREATTN_*` variable, such as `MEMREATTN_STORE`. An option wins over its variable.
- Only `add`, `chat`, `serve` and `mcp` create a store at a path that you give.
- `add`, `list`, `forget` and `export` load no model.
- Control characters in stored text are shown as escapes, such as `\\x1b`. `--json` and `export` give the exact text.
"""


def reference() -> str:
    """A section for each command, then one for each group of options that commands share."""
    root = get_command(app)
    assert isinstance(root, TyperGroup)
    sections = [_OPENING]
    shared: dict[str | None, list[Any]] = {}
    for name, command in root.commands.items():
        panels: dict[str | None, list[Any]] = {}
        for parameter in command.params:
            panels.setdefault(getattr(parameter, "rich_help_panel", None), []).append(parameter)
        own = panels.pop(None, [])
        shared |= panels
        arguments = [parameter.metavar for parameter in own if parameter.param_type_name == "argument"]
        links = ", ".join(f"[{panel}](#{str(panel).lower()})" for panel in panels)
        sections += [f"## `{' '.join(['memreattn', name, *arguments])}`\n", f"{command.help}\n"]
        sections += [_table(own)] * bool(own) + [f"Shared options: {links}.\n"] * bool(links)
    sections.append("## Shared options\n")
    sections += [f"### {panel}\n\n{_table(parameters)}" for panel, parameters in shared.items()]
    return "\n".join(sections)


def _table(parameters: Iterable[Any]) -> str:
    rows = ["| option | meaning |", "|---|---|"]
    for parameter in parameters:
        flags = ", ".join(parameter.opts) if parameter.param_type_name == "option" else ""
        usage = f"{flags} {parameter.metavar or ''}".strip()
        default = f" Default: {parameter.default}." if parameter.default else ""
        rows.append(f"| `{usage}` | {parameter.help}{default} |")
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    sys.stdout.write(reference())
