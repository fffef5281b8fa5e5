"""How hits and messages look."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from rich.text import Text

from memreattn.cli.terminal import label, show, show_quoted
from memreattn.types import DOCUMENT, Hit, Message

_PREVIEW_CHARACTERS = 300


def show_hits(hits: Iterable[Hit], *, scores: bool = True) -> None:
    for number, hit in enumerate(hits, start=1):
        details = [
            hit.page and f"page {hit.page}",
            hit.source and Path(hit.source).name,
            scores and f"score {hit.score:.2f}",
        ]
        show(Text.assemble((f"{number}. ", "bold"), _byline(hit, details)))
        show_quoted(hit.text)


def show_sources(hits: list[Hit]) -> None:
    if hits:
        show()
        show(Text("Sources", style="bold"))
        show_hits(hits, scores=False)


def show_messages(messages: Iterable[Message]) -> None:
    for index, (session, run) in enumerate(groupby(messages, key=lambda message: message.session)):
        if index:
            show()
        show(label(f"Session {session}" if session else "No session", "bold"))
        for message in run:
            show(_byline(message, [f"id {message.id}"]))
            show_quoted(_preview(message.content))


def _byline(said: Hit | Message, details: Iterable[object]) -> Text:
    """Who and when, then those of the details that are known."""
    who = (said.title if said.role == DOCUMENT else said.name) or said.role
    when = said.time and f"{said.time:%Y-%m-%d %H:%M}"
    return Text.assemble(label(who, "cyan"), *(label(f" · {part}", "dim") for part in (when, *details) if part))


def _preview(content: str) -> str:
    if len(content) <= _PREVIEW_CHARACTERS:
        return content
    return f"{content[:_PREVIEW_CHARACTERS].rstrip()}… ({len(content):,} characters in all)"
