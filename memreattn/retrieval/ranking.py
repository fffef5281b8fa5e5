"""From a reading to hits."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import isnan
from typing import TypedDict, Unpack

import torch
from torch import Tensor

from memreattn.errors import InputError
from memreattn.index.arrangement import Arrangement
from memreattn.retrieval.shortlist import Shortlist
from memreattn.scoring import Match, Reading, attention_signals, best_first, chunk_sum
from memreattn.scoring.calibration import lift
from memreattn.scoring.conversation import short_of_the_best
from memreattn.scoring.fusion import WEIGHTS, total, weighted
from memreattn.settings import Settings
from memreattn.types import Chunk, Hit


class Steps(TypedDict, total=False):
    """Ways to score a reading. A step that is not named is as the settings have it."""

    idf: bool
    entropy: bool
    fusion: bool
    match: Match
    """Whether IDF matches the query's token ids (the default) or its case-folded words."""
    without: Collection[str]
    """Cues to leave out of the score. The pages that were read stay the same."""


@dataclass(frozen=True)
class SearchReading(Reading):
    """A `Reading` with the rest of its search, so that it can be scored in any way without the model."""

    settings: Settings = field(repr=False)
    attention_weight: float = field(repr=False)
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
        """Every candidate's score, and its raw signals. One that comes from attention is NaN where none was read."""
        signals = self._signals(steps)
        return total(self._parts(signals, steps)), signals

    def parts(self, **steps: Unpack[Steps]) -> dict[str, Tensor]:
        """What each cue gives to every candidate's score. They add up to it."""
        return self._parts(self._signals(steps), steps)

    def cues(self, **steps: Unpack[Steps]) -> dict[str, Tensor]:
        """Every candidate's cues, before they are weighted."""
        return self._cues(self._signals(steps))

    def evidence(self, k: int) -> list[Hit]:
        """What a context is packed from, the most needed first.

        That is every pinned chunk and then, unless nothing is relevant, the best `k`, each with the question or reply
        that completes it.
        """
        pinned = {at: _hit(self.arrangement.chunks[at], at, 0.0, {}) for at in self.arrangement.pinned}
        if self.relevance < self.settings.min_relevance:
            return list(pinned.values())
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
        return list((pinned | {hit.position: hit for hit in self.hits(order, scores, signals)}).values())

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

    def _signals(self, steps: Steps) -> dict[str, Tensor]:
        if unknown := steps.keys() - Steps.__annotations__.keys():
            raise InputError(f"Unknown step {min(unknown)!r}. The steps are {', '.join(Steps.__annotations__)}.")
        if unknown := {*steps.get("without", ())} - WEIGHTS.keys():
            raise InputError(f"Unknown cue {min(unknown)!r}. The cues are {', '.join(WEIGHTS)}.")
        signals = self.shortlist.cues | self.shortlist.signals if self.shortlist else {}
        if not self.n_chunks:
            return signals
        idf, entropy = steps.get("idf", self.settings.idf), steps.get("entropy", self.settings.entropy)
        of_read = attention_signals(self, idf=idf, entropy=entropy, match=steps.get("match", "token"))
        return {name: self._spread(signal, torch.nan) for name, signal in of_read.items()} | signals

    def _cues(self, signals: Mapping[str, Tensor]) -> dict[str, Tensor]:
        cues = self.shortlist.cues if self.shortlist else {}
        if not self.n_chunks:
            return cues
        attention = lift(signals["reattn"][self.read], chunk_sum(self.background, self.chunk, self.n_chunks))
        return {"reattn": self._spread(attention, 0) * self.attention_weight} | cues

    def _parts(self, signals: Mapping[str, Tensor], steps: Steps) -> dict[str, Tensor]:
        """Chunks that were read come first. The rest follow in the shortlist's order, and then what was set aside."""
        shortlist, zeros = self.shortlist, torch.zeros(len(self.candidates))
        was_read = self._spread(torch.ones(self.n_chunks), 0).bool()
        is_fused, without = steps.get("fusion", self.settings.fusion), steps.get("without", ())
        if not shortlist:
            if is_fused and self.n_chunks:
                raise InputError("This reading has no shortlist to fuse with. Read again with the setting fusion=True.")
            return {"reattn": signals.get("reattn", zeros)}
        cues = {name: cue * (name not in without) for name, cue in self._cues(signals).items()}
        of_unread, of_read = weighted(cues, shortlist.weights, "shortlist"), {"reattn": signals.get("reattn", zeros)}
        if is_fused and self.n_chunks:
            of_read = weighted(cues, shortlist.weights, "fused")
        parts = {n: of_read.get(n, zeros).where(was_read, of_unread.get(n, zeros)) for n in of_read | of_unread}
        kept = ~shortlist.is_set_aside
        if "update" in parts:
            contends = was_read if self.n_chunks else kept
            others = total(parts) - parts["update"]
            parts["update"] = short_of_the_best(parts["update"], others.where(contends, others.min()))
        for name, is_ahead, is_behind in ("not_read", was_read, kept & ~was_read), ("set_aside", kept, ~kept):
            if is_ahead.any() and is_behind.any():
                scores = total(parts)
                parts[name] = is_behind * (scores[is_ahead].min() - scores[is_behind].max() - 1).clamp(max=0)
        return parts

    def _spread(self, of_read: Tensor, elsewhere: float) -> Tensor:
        """`[n_chunks]` to `[candidates]`."""
        return torch.full(self.candidates.shape, float(elsewhere)).index_put((self.read,), of_read)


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
