"""The commands that look at or remove what is stored: `list`, `export` and `forget`."""

import sys
from itertools import product
from typing import Annotated

from typer import Exit, Option

from memreattn.cli.opening import open_memory, why_nothing
from memreattn.cli.options import WHERE_HELP, Json, StoreOptions, metadata_values
from memreattn.cli.rendering import show_messages
from memreattn.cli.terminal import counted, note, show, show_json
from memreattn.errors import InputError
from memreattn.ingest import export_line
from memreattn.memory import Memory
from memreattn.store import file_of
from memreattn.types import Message

Session = Annotated[str | None, Option(metavar="NAME", help="Only this session.")]
_ANY: tuple[str | None] = (None,)
_IN_THE_FILES = (
    "its text may still be in the store's files, which another program is using or whose disk is full. "
    "Run this command again once that is over."
)
_ON_THE_SERVER = "its bytes stay on the database server until you remove them there: see docs/deployment.md."


def list_messages(
    *,
    session: Session = None,
    last: Annotated[int | None, Option(metavar="N", min=1, help="Only the newest N.")] = None,
    as_json: Json = False,
    store: StoreOptions,
) -> None:
    """Show what is stored, oldest first, with sessions and ids."""
    messages = _stored(store, session, last)
    if as_json:
        show_json(messages)
    else:
        show_messages(messages)


def export(*, session: Session = None, store: StoreOptions) -> None:
    """Print what is stored as JSON Lines, which add reads back without loss."""
    sys.stdout.writelines(export_line(message) + "\n" for message in _stored(store, session))


def forget(
    *,
    ids: Annotated[list[str] | None, Option("--id", metavar="ID", help="This message. Repeatable.")] = None,
    sessions: Annotated[list[str] | None, Option("--session", metavar="NAME", help="This session. Repeatable.")] = None,
    sources: Annotated[
        list[str] | None, Option("--source", metavar="FILE", help="What was added from this file. Repeatable.")
    ] = None,
    before: Annotated[str | None, Option(metavar="TIME", help="What is dated before this time.")] = None,
    where: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help=WHERE_HELP)] = None,
    everything: Annotated[bool, Option("--everything", help="All that this user has stored. Asks first.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
    store: StoreOptions,
) -> None:
    """Delete for good the messages that meet every condition given."""
    values = metadata_values(where)
    if everything == bool(ids or sessions or sources or values or before is not None):
        raise InputError("Say what to forget: either --id, --session, --source, --before or --where, or --everything.")
    with open_memory(store) as memory:
        if everything and not yes:
            _confirm_everything(memory)
        count = sum(
            memory.forget(
                ids=ids or None, session=session, source=source, before=before, where=values, everything=everything
            )
            for session, source in product(sessions or _ANY, sources or _ANY)
        )
    scrub_pending = memory.scrub_pending  # Read after closing, which finishes the scrub if it can.
    if as_json:
        show_json({"forgotten": count, "scrub_pending": scrub_pending})
    else:
        show(f"Forgot {counted(count, 'message')}." if count else "Nothing matched, so nothing was forgotten.")
    if scrub_pending:
        cause = _IN_THE_FILES if file_of(memory.settings.store) else _ON_THE_SERVER
        note(f"No search will find what was forgotten, but {cause}", style="yellow")


def _stored(store: StoreOptions, session: str | None, last: int | None = None) -> list[Message]:
    with open_memory(store) as memory:
        if not (messages := memory.messages(session=session, last=last)):
            note(why_nothing(memory))
    return messages


def _confirm_everything(memory: Memory) -> None:
    if count := len(memory.messages()):
        note(f"Forget {counted(count, 'message')}, all that the user {memory.user!r} has stored? [y/N]", style="bold")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            note("Nothing was forgotten. Answer y, or give --yes, to go ahead.")
            raise Exit(1)
