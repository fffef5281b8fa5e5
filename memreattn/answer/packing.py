"""Hits as the text of a prompt."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from memreattn.errors import InputError
from memreattn.types import DOCUMENT, Context, Hit, heading, speaker_label

SHORT_REPLY_CHARACTERS = 60


def pack(hits: Sequence[Hit], max_tokens: int, count: Callable[[str], int]) -> Context:
    """Take hits, best first, while the text stays within `max_tokens`. One that does not fit is left out, never cut."""
    context = Context("", [], 0)
    for hit in hits:
        if any(_repeats(hit, taken) for taken in context.hits) and not _is_in_an_exchange(hit, hits):
            continue
        with_hit = sorted([*context.hits, hit], key=lambda each: each.position)
        text = write_out(with_hit)
        if (tokens := count(text)) <= max_tokens:
            context = Context(text, with_hit, tokens)
        elif hit.pinned:
            raise InputError(
                f"The pinned messages do not fit in {max_tokens:,} tokens. Raise max_tokens, or unpin some."
            )
    return context


def write_out(hits: Sequence[Hit]) -> str:
    """A line for each hit, under its day or title. All else is indented, so no text can pose as a speaker."""
    lines, title_before = [], ""
    for before, hit in zip([None, *hits], hits, strict=False):
        is_document = hit.role == DOCUMENT
        if (title := heading(replace(hit, title=hit.title or "Document") if is_document else hit)) != title_before:
            lines += ["", title or "[undated]"]
        continues = before and before.message_id == hit.message_id and before.position + 1 == hit.position
        lines.append(("  " if continues or is_document else speaker_label(hit)) + "\n  ".join(hit.text.splitlines()))
        title_before = title
    return "\n".join(lines).lstrip("\n")


def _is_in_an_exchange(hit: Hit, hits: Sequence[Hit]) -> bool:
    """Then the other speaker's turn would be misread without it."""
    return any(abs(each.position - hit.position) == 1 and speaker_label(each) != speaker_label(hit) for each in hits)


def _repeats(hit: Hit, other: Hit) -> bool:
    """The same words, speaker and day. A short reply does not count, as each "yes" answers its own question."""
    is_same = (hit.text, speaker_label(hit), heading(hit)) == (other.text, speaker_label(other), heading(other))
    return is_same and len(hit.text) > SHORT_REPLY_CHARACTERS
