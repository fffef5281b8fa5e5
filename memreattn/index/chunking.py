"""Cutting text into chunks at sentence ends."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from memreattn.models import ChatTokenizer
from memreattn.types import PAGE_END

# Where to cut, best first: after a sentence or paragraph, after a line, after a word.
_BREAKS = [
    re.compile(r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMrs)(?<!\bSt)(?<!\n\d)[.!?…][\"'”’)\]]*(?=\s)|[。！？]|\n\s*\n"),
    re.compile(r"\n"),
    re.compile(r"\s|[，、；]"),
]
_PRINTED_PAGE = re.compile(f"[^{PAGE_END}]+")
_SLACK = 1.25  # A last chunk may run this much over, which spares a scrap of a few words.
_WINDOW_CHUNKS = 64  # Tokenizing about this many chunks at a time keeps memory flat for any length.


def chunk_spans(text: str, tokenizer: ChatTokenizer, limit: int) -> Iterator[tuple[int, int]]:
    """Spans of about `limit` tokens that hold all of `text` but the white space between them."""
    for printed_page in _PRINTED_PAGE.finditer(text):
        start, stop = printed_page.span()
        while start < stop:
            window = text[start : min(stop, start + 4 * limit * _WINDOW_CHUNKS)]
            taken = 0
            for cut in _cuts(window, tokenizer, limit, is_last=start + len(window) == stop):
                piece = window[taken:cut]
                if piece.strip():
                    yield start + cut - len(piece.lstrip()), start + taken + len(piece.rstrip())
                taken = cut
            start += taken


def _cuts(window: str, tokenizer: ChatTokenizer, limit: int, *, is_last: bool) -> Iterator[int]:
    """Rising offsets, at least one. Unless the window `is_last`, its remainder is left for the next."""
    token_starts = [start for start, _ in tokenizer.encode(window).offsets]
    first = 0
    while len(token_starts) - first > limit * _SLACK:
        cut = _best_break(window, token_starts[first + limit // 2], token_starts[first + limit])
        yield cut
        first = bisect_left(token_starts, cut)
    if is_last or first == 0:
        yield len(window)


def _best_break(window: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(window, earliest, latest + 1)]:
            return ends[-1]
    return latest
