"""The commands that read with a model: `search`, `ask` and `warm`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from memreattn.cli.importing import check_inputs, import_all, show_left_out
from memreattn.cli.opening import open_memory, why_nothing
from memreattn.cli.options import AnswererOptions, Filters, FromFiles, Json, ReaderOptions, SettingsGroup, StoreOptions
from memreattn.cli.rendering import show_hits, show_sources
from memreattn.cli.terminal import note, show, show_json, show_stream, waiting
from memreattn.errors import InputError
from memreattn.memory import Memory
from memreattn.types import Answer


def search(
    query: Annotated[str, Argument(metavar="QUERY", help="A question, or some words to look for.")],
    *,
    k: Annotated[int, Option("-k", metavar="N", min=1, help="How many hits to show.")] = 5,
    files: FromFiles = None,
    as_json: Json = False,
    filters: Filters,
    store: StoreOptions,
    reader: ReaderOptions,
) -> None:
    """Find the passages that best answer a query, best first."""
    options = filters.search_options()
    with open_for_search(files, store, reader) as memory:
        with waiting("Searching"):
            hits = memory.search(query, k, **options)
        if not hits:
            note(why_nothing(memory))
    if as_json:
        show_json(hits)
    else:
        show_hits(hits)


def ask(
    question: Annotated[str, Argument(metavar="QUESTION", help="What you want to know.")],
    *,
    k: Annotated[int, Option("-k", metavar="N", min=1, help="The most passages to answer from.")] = 10,
    max_tokens: Annotated[int, Option(metavar="N", min=1, help="The most tokens that those passages may take.")] = 1000,
    now: Annotated[str | None, Option(metavar="TIME", help="The date on which the question is asked.")] = None,
    files: FromFiles = None,
    as_json: Json = False,
    filters: Filters,
    store: StoreOptions,
    reader: ReaderOptions,
    answerer: AnswererOptions,
) -> None:
    """Answer a question, and show the passages that the answer was written from."""
    options = filters.search_options()
    options["now"] = now
    with open_for_search(files, store, reader, answerer) as memory:
        with waiting("Searching"):
            stream = memory.ask_stream(question, max_tokens, k=k, **options)
        if not memory.messages(last=1):
            note(why_nothing(memory))
        if as_json:
            show_json(Answer("".join(stream).strip(), stream.sources))
        else:
            show_stream(stream)
            show_sources(stream.sources)


def warm(*, store: StoreOptions, reader: ReaderOptions) -> None:
    """Index what is new now, so that the next search need not."""
    with open_memory(store, reader) as memory:
        if not memory.messages(last=1):
            note(why_nothing(memory))
            return
        with waiting("Indexing"):
            memory.warm()
    show("The index is up to date.")


@contextmanager
def open_for_search(files: list[str] | None, store: StoreOptions, *models: SettingsGroup) -> Iterator[Memory]:
    """The store or, with `--from`, a memory of just those files that ends with the command."""
    if files and store.store is not None:
        raise InputError("--from works on files with no store. Leave out --store, or add the files to it first.")
    check_inputs(files or [])
    with open_memory(replace(store, store=":memory:") if files else store, *models) as memory:
        for outcome in import_all(memory, files or []):
            if outcome.error:
                raise InputError(outcome.error)
            show_left_out(outcome)
        if files and not memory.messages(last=1):
            raise InputError(f"There are no messages or documents in {', '.join(files)}. Give --from another file.")
        yield memory
