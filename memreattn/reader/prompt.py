"""Pages and queries as tokens, with each token's place recorded as the prompt is built."""

import re
import zlib
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from memreattn.models import ChatTokenizer
from memreattn.types import DOCUMENT, Chunk, Message, heading, speaker_label

# Questions with no content. Their mean attention is the background that calibration takes away.
PROBE_BANK = ("N/A", "What does he like to do?", "What is the name of the thing I told you about?")
_PAPER_REQUEST = "Please find what is relevant to the following query in the paragraphs above.\n\nQuery:"
_HISTORY_TOKENS = 64
_WORD = re.compile(r"\w+")
_LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


@dataclass(frozen=True)
class PagePrompt:
    """A page's tokens. The tensors describe only those inside chunks."""

    ids: list[int]
    cue_start: int
    """Where the cue for the query begins. The cue is part of the page, so that no search pays for it."""
    position: Tensor
    chunk: Tensor
    span: Tensor
    token_id: Tensor
    word_id: Tensor


class QueryPrompt(NamedTuple):
    ids: list[int]
    scored_rows: int
    replaces_cue: bool
    token_id: Tensor
    """The query's own tokens, without the frame around them."""
    word_id: Tensor


class Prompts:
    """The "chat" style ends with the bare question. The "paper" style numbers its paragraphs and closes the turn."""

    def __init__(self, tokenizer: ChatTokenizer, style: Literal["chat", "paper"]) -> None:
        self._tokenizer, self._is_paper = tokenizer, style == "paper"
        if self._is_paper:  # The request is scored, so only the break before it belongs to the page.
            self._cue = tokenizer.ids(f"\n\n{_PAPER_REQUEST}")[: -tokenizer.count(_PAPER_REQUEST)]
        else:
            self._cue = tokenizer.ids("\n\nQuestion:")
        self.probes = [self.query(probe) for probe in (PROBE_BANK[:1] if self._is_paper else PROBE_BANK)]

    @property
    def frame_tokens(self) -> int:
        """At most what a page takes besides its chunks and headings."""
        return len(self._tokenizer.user_opening) + len(self._cue) + 12

    def numbering_tokens(self, n_chunks: int) -> int:
        """At most what a chunk takes besides its line and one line break."""
        return self._tokenizer.count(f"\n\n[{n_chunks}]") + 2 if self._is_paper else 0

    def page(self, chunks: Sequence[Chunk]) -> PagePrompt:
        text, line_starts, line_ends = self._page_text(chunks)
        ids = list(self._tokenizer.user_opening)
        described = []
        for token, (start, end), word in self._words(text):
            number = bisect_right(line_ends, start)
            if number < len(chunks) and end > line_starts[number]:
                chunk = chunks[number]
                span = (min(max(at - line_ends[number] + chunk.end, chunk.start), chunk.end) for at in (start, end))
                described.append((len(ids), number, *span, token, word))
            ids.append(token)
        table = torch.tensor(described, dtype=torch.long).view(-1, 6)
        return PagePrompt(ids + self._cue, len(ids), table[:, 0], table[:, 1], table[:, 2:4], table[:, 4], table[:, 5])

    def query(self, text: str, history: Sequence[Message] = ()) -> QueryPrompt:
        """The end of `history` stands before the question, where the model sees it and no row of it is scored."""
        token_ids, _, word_ids = zip(*self._words(f" {text}"), strict=True)
        scored = list(token_ids)
        if self._is_paper:
            scored = self._tokenizer.ids(_PAPER_REQUEST) + scored + self._tokenizer.user_closing
        lead_in = []
        if history:
            recent = "\n".join(
                speaker_label(turn) + _as_one_turn(turn.content[-20 * _HISTORY_TOKENS :]) for turn in history[-8:]
            )
            lead_in = self._tokenizer.ids("\n\n[Now]\n") + self._tokenizer.ids(recent)[-_HISTORY_TOKENS:] + self._cue
        return QueryPrompt(
            lead_in + scored, len(scored), bool(history), torch.tensor(token_ids), torch.tensor(word_ids)
        )

    def _page_text(self, chunks: Sequence[Chunk]) -> tuple[str, list[int], list[int]]:
        """With where each chunk's line starts and ends, since a search for its text could find another copy."""
        subject = "a document" if chunks and chunks[0].message.role == DOCUMENT else "a conversation"
        text = "Here are some paragraphs:" if self._is_paper else f"Here is {subject}:"
        starts, ends = [], []
        title_before = None
        for number, chunk in enumerate(chunks, start=1):
            if (title := heading(chunk.message)) != title_before:
                text += f"\n\n{title}" if title else "" if self._is_paper else "\n"
            text += f"\n\n[{number}] " if self._is_paper else "\n"
            starts.append(len(text))
            text += chunk.line if self._is_paper or chunk.message.role == DOCUMENT else _as_one_turn(chunk.line)
            ends.append(len(text))
            title_before = title
        return text, starts, ends

    def _words(self, text: str) -> list[tuple[int, tuple[int, int], int]]:
        """Each token with its span and a hash of its word. Punctuation is its own word."""
        word_at: dict[int, str] = {}
        for word in _WORD.finditer(text):
            word_at |= dict.fromkeys(range(*word.span()), word[0].casefold())
        encoding = self._tokenizer.encode(text)
        return [
            (token, (start, end), zlib.crc32(word_at.get(end - 1, text[start:end].strip()).encode()))
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
        ]


def _as_one_turn(text: str) -> str:
    """On one line, no part of it can pass for a speaker's or for a date. It keeps its length, so spans hold."""
    return _LINE_BREAK.sub(" ", text)
