"""From a reading to hits."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import TypedDict, Unpack

import torch
from torch import Tensor

from memreattn.errors import InputError
from memreattn.scoring import Match, Reading, attention_signals, best_first, fuse, shortlist_scores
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
    history: Sequence[Chunk] = field(repr=False)
    """Every chunk of the user's, in order."""
    candidates: Tensor
    """The positions in `history` of the chunks that pass the filters."""
    shortlist: dict[str, Tensor]
    """The candidates' `dense` and `bm25` scores. Empty if the settings need no shortlist."""
    read: Tensor
    """`[n_chunks]`: which candidates were read."""

    @property
    def chunks(self) -> list[Chunk]:
        """The chunks that were read, as `chunk` numbers them."""
        return [self.history[position] for position in self.candidates[self.read].tolist()]

    def rank(self, k: int | None = None, **steps: Unpack[Steps]) -> list[Hit]:
        """The best `k` candidates (all, by default)."""
        scores, signals = self.score(**steps)
        return self.hits(best_first(scores)[:k], scores, signals)

    def score(self, **steps: Unpack[Steps]) -> tuple[Tensor, dict[str, Tensor]]:
        """Every candidate's score, and its named parts. A part that comes from attention is NaN where none was read."""
        if unknown := steps.keys() - Steps.__annotations__.keys():
            raise InputError(f"Unknown step {min(unknown)!r}. The steps are {', '.join(Steps.__annotations__)}.")
        unread = torch.full(self.candidates.shape, torch.nan)
        cheap = shortlist_scores(self.shortlist) if self.shortlist else torch.zeros_like(unread)
        if not self.n_chunks:
            return cheap, self.shortlist
        fusion = steps.get("fusion", self.settings.fusion)
        if fusion and not self.shortlist:
            raise InputError("This reading has no shortlist to fuse with. Read again with the setting fusion=True.")
        parts = attention_signals(
            self,
            idf=steps.get("idf", self.settings.idf),
            entropy=steps.get("entropy", self.settings.entropy),
            match=steps.get("match", "token"),
        )
        signals = {name: unread.index_put((self.read,), part) for name, part in parts.items()} | self.shortlist
        of_read = fuse({name: part[self.read] for name, part in signals.items()}) if fusion else parts["reattn"]
        # Candidates that were not read follow the rest, in the shortlist's order.
        return (cheap - cheap.max() + of_read.min() - 1).index_put((self.read,), of_read), signals

    def hits(self, order: Tensor, scores: Tensor, signals: Mapping[str, Tensor]) -> list[Hit]:
        """The candidates in `order`, as hits."""
        parts = {name: part[order].tolist() for name, part in signals.items()}
        return [
            _hit(
                self.history[position], position, score, {name: p[at] for name, p in parts.items() if not isnan(p[at])}
            )
            for at, (position, score) in enumerate(
                zip(self.candidates[order].tolist(), scores[order].tolist(), strict=True)
            )
        ]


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
    )
