"""The `add` command."""

from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from memreattn.cli.importing import Outcome, check_inputs, import_all, show_left_out
from memreattn.cli.opening import open_memory
from memreattn.cli.options import Json, StoreOptions
from memreattn.cli.terminal import label, show, show_error, show_json


def add(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Files or folders of messages or documents; - is stdin.")
    ],
    *,
    session: Annotated[str | None, Option(metavar="NAME", help="The session for messages that name none.")] = None,
    as_json: Json = False,
    store: StoreOptions,
) -> None:
    """Store the messages or documents in files.

    Adding a file again adds only what is new. A folder is read with its subfolders, without hidden files.
    What comes from stdin is given a name, by which it can be forgotten.
    """
    check_inputs(files)
    outcomes = []
    with open_memory(store, create=True) as memory:
        for outcome in import_all(memory, files, session):
            outcomes.append(outcome)
            if outcome.error:
                show_error(outcome.error)
            elif not as_json:
                show(_summary(outcome))
            show_left_out(outcome)
    if as_json:
        show_json(outcomes)
    raise Exit(1 if any(outcome.error for outcome in outcomes) else 0)


def _summary(outcome: Outcome) -> Text:
    others = {"replaced": outcome.replaced, "already there": outcome.unchanged, "left out": len(outcome.skipped)}
    counts = [f"{outcome.added:,} added", *(f"{count:,} {what}" for what, count in others.items() if count)]
    return Text.assemble(label(outcome.path, "cyan"), ": ", ", ".join(counts))
