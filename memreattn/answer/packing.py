"""Hits as the text of a prompt."""

from collections.abc import Callable, Sequence

from memreattn.errors import InputError
from memreattn.types import Context, Hit, heading, speaker_label


def pack(hits: Sequence[Hit], max_tokens: int, count: Callable[[str], int]) -> Context:
    """Take hits, best first, while the text stays within `max_tokens`. One that does not fit is left out, never cut."""
    context = Context("", [], 0)
    for hit in hits:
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
    """A line for each hit, under its day or title. Further lines are indented, so no text can pose as a speaker."""
    lines, title_before = [], ""
    for hit in hits:
        if (title := heading(hit)) != title_before:
            lines += ["", title or "[undated]"]
        lines.append(speaker_label(hit) + "\n  ".join(hit.text.splitlines()))
        title_before = title
    return "\n".join(lines).lstrip("\n")
