"""From a reading to hits."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isnan
from typing import TypedDict, Unpack

import torch
from torch import Tensor

from memreattn.errors import InputError
from memreattn.index.arrangement import Arrangement
from memreattn.retrieval.shortlist import Shortlist
from memreattn.scoring import Match, Reading, attention_signals, best_first
from memreattn.settings import Settings
from memreattn.types import Chunk, Hit


class Steps(TypedDict, total=False):
    """Ways to score a reading. A step that is not named is as the settings have it."""

    idf: bool
    entropy: bool
    fusion: bool
    match: Match
    """Whether IDF matches the query's token ids (the default) or its case-folded words."""


@dataclass(frozen=True)
class SearchReading(Reading):
    """A `Reading` with the rest of its search, so that it can be scored in any way without the model."""

    settings: Settings = field(repr=False)
    arrangement: Arrangement = field(repr=False)
    """Every chunk of the user's, in order."""
    candidates: Tensor
    """The positions in `arrangement` of the chunks that pass the filters."""
    shortlist: Shortlist | None
    """The candidates' scores without attention, if the settings need them."""
    read: Tensor
    """`[n_chunks]`: which candidates were read."""
    relevance: float
    """From 0 to 1: how likely the history is to hold anything for the query."""

    @property
    def chunks(self) -> list[Chunk]:
        """The chunks that were read, as `chunk` numbers them."""
        return self.arrangement.at(self.candidates[self.read])

    def rank(self, k: int | None = None, **steps: Unpack[Steps]) -> list[Hit]:
        """The best `k` candidates (all, by default)."""
        scores, signals = self.score(**steps)
        return self.hits(best_first(scores)[:k], scores, signals)

    def score(self, **steps: Unpack[Steps]) -> tuple[Tensor, dict[str, Tensor]]:
        """Every candidate's score, and its named parts. A part that comes from attention is NaN where none was read."""
        if unknown := steps.keys() - Steps.__annotations__.keys():
            raise InputError(f"Unknown step {min(unknown)!r}. The steps are {', '.join(Steps.__annotations__)}.")
        shortlist, nowhere = self.shortlist, torch.full(self.candidates.shape, torch.nan)
        signals = shortlist.signals | shortlist.bonuses if shortlist else {}
        if not self.n_chunks:
            return shortlist.scores() if shortlist else nowhere, signals
        idf, entropy = steps.get("idf", self.settings.idf), steps.get("entropy", self.settings.entropy)
        parts = attention_signals(self, idf=idf, entropy=entropy, match=steps.get("match", "token"))
        signals = {name: nowhere.index_put((self.read,), part) for name, part in parts.items()} | signals
        if not steps.get("fusion", self.settings.fusion):
            return self._before_the_unread(parts["reattn"]), signals
        if not shortlist:
            raise InputError("This reading has no shortlist to fuse with. Read again with the setting fusion=True.")
        scores = self._before_the_unread(shortlist.fused(self.read, parts["reattn"], self.settings.attention_weight))
        # An echo was not read, but the reply that it got may be the evidence.
        return shortlist.with_replies(scores.where(~shortlist.is_echo, scores.max() / 2)), signals

    def evidence(self, k: int) -> list[Hit]:
        """What a context is packed from, the most needed first.

        That is every pinned chunk and then, unless nothing is relevant, the best `k`, each with the question or reply
        that completes it.
        """
        pinned = [_hit(self.arrangement.chunks[at], at, 0.0, {}) for at in self.arrangement.pinned]
        if self.relevance < self.settings.min_relevance:
            return pinned
        scores, signals = self.score()
        order = best_first(scores)[:k]
        if self.shortlist and (turns := self.shortlist.turns):
            order = order[~self.shortlist.is_echo[order]]
            is_paired = turns.needs_its_question & ~self.shortlist.is_echo.roll(1)
            question = torch.where(is_paired[order], order - 1, order)
            reply = torch.where(is_paired.roll(-1)[order], order + 1, order)
            order = torch.tensor(
                list(dict.fromkeys(torch.stack([order, reply, question], 1).flatten().tolist())), dtype=torch.long
            )
        return pinned + [hit for hit in self.hits(order, scores, signals) if not hit.pinned]

    def hits(self, order: Tensor, scores: Tensor, signals: Mapping[str, Tensor]) -> list[Hit]:
        """The candidates in `order`, as hits."""
        rows = zip(
            self.candidates[order].tolist(),
            *(each[order].tolist() for each in (scores, *signals.values())),
            strict=True,
        )
        return [
            _hit(
                self.arrangement.chunks[at],
                at,
                score,
                {n: v for n, v in zip(signals, parts, strict=True) if not isnan(v)},
            )
            for at, score, *parts in rows
        ]

    def _before_the_unread(self, read_scores: Tensor) -> Tensor:
        """Every candidate's score. Those that were not read follow the rest, in the shortlist's order."""
        cheap = self.shortlist.fused() if self.shortlist else torch.zeros(len(self.candidates))
        return (cheap - cheap.max() + read_scores.min() - 1).index_put((self.read,), read_scores)


def _hit(chunk: Chunk, position: int, score: float, signals: dict[str, float]) -> Hit:
    message = chunk.message
    return Hit(
        text=chunk.text,
        score=score,
        signals=signals,
        message_id=message.id or "",
        session=message.session,
        role=message.role,
        name=message.name,
        time=message.time,
        metadata=copy.deepcopy(message.metadata),  # The caller may change it; the index's must stay.
        start=chunk.start,
        end=chunk.end,
        source=message.source,
        title=message.title,
        page=chunk.page,
        position=position,
        pinned=message.pinned,
    )
