"""The list of commands, and the entry point."""

import io
import sys
from collections.abc import Callable
from contextlib import suppress

import typer

from memreattn.cli.adding import add
from memreattn.cli.chatting import chat
from memreattn.cli.command import as_command
from memreattn.cli.explaining import explain
from memreattn.cli.heads import heads
from memreattn.cli.managing import export, forget, list_messages
from memreattn.cli.searching import ask, search, warm
from memreattn.cli.serving import mcp, serve
from memreattn.cli.terminal import note, show_error
from memreattn.errors import MemreattnError

COMMANDS: dict[str, Callable[..., None]] = {
    "add": add,
    "search": search,
    "ask": ask,
    "chat": chat,
    "explain": explain,
    "list": list_messages,
    "forget": forget,
    "export": export,
    "warm": warm,
    "heads": heads,
    "serve": serve,
    "mcp": mcp,
}

app = typer.Typer(
    help="Long-term memory that finds evidence by reading a language model's attention.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, function in COMMANDS.items():
    app.command(name)(as_command(function))


def main() -> None:
    # Whatever the terminal's encoding, no character may stop a command. With lines written out as they end,
    # a closed pipe or a full disk shows while the command runs, and not as Python exits.
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    status = run(sys.argv[1:])
    with suppress(OSError):  # Output that could not be written was reported already.
        sys.stdout.close()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. Typer sees to Ctrl-C and closed pipes."""
    try:
        return int(app(arguments or ["--help"], prog_name="memreattn", standalone_mode=False) or 0)
    except typer.TyperException as error:
        show_error(error.format_message())
        command = f"memreattn {arguments[0]}" if arguments[0] in COMMANDS else "memreattn"
        note(f"`{command} --help` says what it takes. Put quotes round a question or a name with spaces.")
        return error.exit_code
    except (MemreattnError, OSError) as error:
        show_error(error)
        return 1
