"""A user's chunks in order at one moment: their pages, and their parts in the conversation."""

from functools import cached_property
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from memreattn.index.facts import Facts
from memreattn.index.pages import cut_pages
from memreattn.scoring.conversation import Turns
from memreattn.types import Chunk

_SHORT_TOKENS = 14


class Arrangement:
    """A chunk's position is its index in `chunks`. Its slot, in the index, stays while its neighbours come and go."""

    def __init__(self, chunks: list[Chunk], slots: Tensor, facts: Facts, page_tokens: int) -> None:
        self.chunks, self.slots, self.facts, self._page_tokens = chunks, slots, facts, page_tokens
        self.rows, self.days, self.speakers = map(self._column, ("row", "day", "speaker"))
        self.longest_heading = int(facts["heading_tokens"].max(initial=0))
        self.sizes: list[int] = _sizes(facts).tolist()
        """Each chunk's tokens in a prompt, with its line break and any heading."""
        self.tokens = sum(self.sizes)

    def at(self, positions: Tensor) -> list[Chunk]:
        return [self.chunks[position] for position in positions.tolist()]

    @cached_property
    def passage_of(self) -> Tensor:
        """Numbers the runs of chunks that belong together: one day of one session, or one document."""
        facts = self.facts
        return torch.from_numpy(_opens_run(facts) | (~facts["is_in_chat"] & _differs(facts, "row"))).cumsum(0)

    @cached_property
    def turns(self) -> Turns:
        facts, before = self.facts, np.roll(self.facts, 1)
        is_next_turn = ~_differs(facts, "session") & _differs(facts, "speaker") & facts["is_in_chat"]
        is_reply = is_next_turn & (before["asks"] > 0) & ~(facts["is_non_answer"] | before["is_non_answer"])
        return Turns(
            asks=self._column("asks"),
            is_idle=self._column("is_small_talk") | self._column("is_non_answer"),
            is_short=self._column("tokens") <= _SHORT_TOKENS,
            is_reply=torch.from_numpy(is_reply),
            is_from_user=self._column("is_from_user"),
            is_in_chat=self._column("is_in_chat"),
            opens_session=torch.from_numpy(_opens_run(facts) & facts["is_in_chat"]),
        )

    @cached_property
    def names(self) -> dict[int, str]:
        """Of the `speakers` who have one."""
        speakers, firsts = np.unique(self.facts["speaker"], return_index=True)
        names = (self.chunks[first].message.name for first in firsts)
        return {speaker: name for speaker, name in zip(speakers.tolist(), names, strict=True) if name}

    @cached_property
    def pinned(self) -> list[int]:
        return np.flatnonzero(self.facts["is_pinned"]).tolist()

    @cached_property
    def pages(self) -> list[list[int]]:
        """The paged layout, as positions. The most needed come last: the newest, and not those of long replies.

        Long replies have pages of their own. They are most of an assistant's history and seldom the evidence, so the
        same tokens then cover several times as many of the user's turns.
        """
        is_apart = self.facts["is_in_long_reply"]
        return self._paged(np.flatnonzero(is_apart)) + self._paged(np.flatnonzero(~is_apart))

    @cached_property
    def page_of(self) -> Tensor:
        numbers = torch.repeat_interleave(torch.tensor([len(page) for page in self.pages], dtype=torch.long))
        return numbers[torch.from_numpy(np.fromiter(chain(*self.pages), np.int64)).argsort()]

    @cached_property
    def page_sizes(self) -> Tensor:
        return self.page_of.bincount(torch.from_numpy(_sizes(self.facts)))

    def _paged(self, positions: NDArray[np.intp]) -> list[list[int]]:
        """A page would rather open with a new day, document or session, then with a new message."""
        facts = self.facts[positions]
        priorities = _opens_run(facts) * 2**33 + facts["starts_message"] * 2**32 + facts["digest"]
        pages = cut_pages(_sizes(facts).tolist(), priorities.tolist(), self._page_tokens)
        return [positions[page.start : page.stop].tolist() for page in pages]

    def _column(self, name: str) -> Tensor:
        return torch.from_numpy(self.facts[name].copy())


def _differs(facts: Facts, name: str) -> NDArray[np.bool_]:
    """From the chunk before. The first always does."""
    return np.diff(facts[name], prepend=~facts[name][:1]).astype(bool)


def _opens_run(facts: Facts) -> NDArray[np.bool_]:
    return _differs(facts, "heading") | _differs(facts, "session")


def _sizes(facts: Facts) -> NDArray[np.int64]:
    return np.asarray(facts["tokens"] + 1 + facts["heading_tokens"] * _opens_run(facts))
