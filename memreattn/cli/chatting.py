"""The `chat` command."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from typer import Exit, Option

from memreattn.cli.opening import open_memory
from memreattn.cli.options import AnswererOptions, ReaderOptions, StoreOptions
from memreattn.cli.rendering import show_sources
from memreattn.cli.terminal import note, show, show_error, show_stream, waiting
from memreattn.errors import AnswererError, InputError, ModelError
from memreattn.memory import Memory
from memreattn.types import Hit

_RECENT_MESSAGES = 6
_QUIT = "/quit"


def chat(
    *,
    session: Annotated[
        str | None, Option(metavar="NAME", help="The session to go on with. By default, a new one.")
    ] = None,
    k: Annotated[int, Option("-k", metavar="N", min=1, help="The most passages to recall for a reply.")] = 10,
    sources: Annotated[bool, Option("--sources", help="Show what was recalled for each reply.")] = False,
    store: StoreOptions,
    reader: ReaderOptions,
    answerer: AnswererOptions,
) -> None:
    """Talk to a model that remembers earlier chats.

    Both sides are stored, and what you said is kept even if the reply fails.
    Ctrl-C stops a reply. Ctrl-D or /quit ends the chat.
    """
    session = session or f"chat-{datetime.now():%Y%m%d-%H%M%S}"
    failed = False
    with open_memory(store, reader, answerer, create=True) as memory:
        known = "with earlier memories" if memory.messages(last=1) else "with no memories yet"
        note(f"Session {session} of the user {memory.user!r}, {known}. Ctrl-D or {_QUIT} ends it.")
        for text in _lines_typed():
            try:
                recalled = _take_turn(memory, text, session, k)
            except KeyboardInterrupt:
                if not sys.stdin.isatty():
                    raise
                note("\nStopped. What you said is stored.")
            except (AnswererError, InputError, ModelError) as error:
                failed = True
                show_error(error)
                note("What you said is stored.")
            else:
                show_sources(recalled if sources else [])
    raise Exit(1 if failed else 0)


def _take_turn(memory: Memory, text: str, session: str, k: int) -> list[Hit]:
    try:
        recent = memory.messages(session=session, last=_RECENT_MESSAGES)
        with waiting("Recalling"):
            stream = memory.ask_stream(text, k=k, history=recent, chat=True)
    finally:
        memory.add({"role": "user", "content": text}, session=session)
    if reply := show_stream(stream):
        memory.add({"role": "assistant", "content": reply}, session=session)
    return stream.sources


def _lines_typed() -> Iterator[str]:
    interactive = sys.stdin.isatty()
    if interactive:
        with suppress(ImportError):  # Windows has none.
            import readline  # noqa: F401 (it gives `input` line editing and a history)
    try:
        while (text := input("\n> " if interactive else "").strip()) != _QUIT:
            if text:
                yield text
    except EOFError:
        if interactive:
            show()
