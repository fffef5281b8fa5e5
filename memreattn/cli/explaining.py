"""The `explain` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memreattn.cli.opening import why_nothing
from memreattn.cli.options import Filters, FromFiles, Json, ReaderOptions, StoreOptions
from memreattn.cli.searching import open_for_search
from memreattn.cli.terminal import note, show, show_json, stdout, waiting


def explain(
    query: Annotated[str, Argument(metavar="QUERY", help="A question, or some words to look for.")],
    *,
    k: Annotated[int, Option("-k", metavar="N", min=1, help="How many hits to explain.")] = 5,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write it as a page, in one file.")] = None,
    files: FromFiles = None,
    as_json: Json = False,
    filters: Filters,
    store: StoreOptions,
    reader: ReaderOptions,
) -> None:
    """Show why a search finds what it does: the words that got attention, and each score in parts."""
    from memreattn.explain.text import as_text

    options = filters.search_options()
    with open_for_search(files, store, reader) as memory:
        with waiting("Searching"):
            explanation = memory.explain(query, k, **options)
        if not explanation.hits:
            note(why_nothing(memory))
    if html:
        explanation.save(html)
        note(f"The page is in {html}.")
    if as_json:
        show_json(explanation)
    else:
        show(as_text(explanation, stdout if stdout.is_terminal else None))
