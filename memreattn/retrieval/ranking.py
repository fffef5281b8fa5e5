"""From a reading to hits."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from memreattn.errors import InputError
from memreattn.scoring import Match, Reading, attention_signals, best_first, fuse, shortlist_scores
from memreattn.settings import Settings
from memreattn.types import Chunk, Hit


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

    @classmethod
    def of_nothing(cls, settings: Settings) -> Self:
        scores, numbers = torch.zeros(0), torch.zeros(0, dtype=torch.long)
        reading = Reading(scores, scores, numbers, numbers.view(0, 2), numbers, numbers, numbers, numbers, 0, None)
        return cls(**vars(reading), settings=settings, history=[], candidates=numbers, shortlist={}, read=numbers)

    @property
    def chunks(self) -> list[Chunk]:
        """The chunks that were read, as `chunk` numbers them."""
        return [self.history[position] for position in self.candidates[self.read].tolist()]

    def rank(
        self,
        k: int | None = None,
        *,
        idf: bool | None = None,
        entropy: bool | None = None,
        fusion: bool | None = None,
        match: Match = "token",
    ) -> list[Hit]:
        """The best `k` candidates (all, by default). A step that is not named is as the settings have it."""
        if not self.n_chunks:
            return []
        idf = self.settings.idf if idf is None else idf
        entropy = self.settings.entropy if entropy is None else entropy
        fusion = self.settings.fusion if fusion is None else fusion
        if fusion and not self.shortlist:
            raise InputError("This reading has no shortlist to fuse with. Read again with the setting fusion=True.")
        of_read = attention_signals(self, idf=idf, entropy=entropy, match=match)
        of_read |= {name: values[self.read] for name, values in self.shortlist.items()}
        scores = self._with_unread(fuse(of_read) if fusion else of_read["reattn"])
        top = best_first(scores)[:k]
        place_among_read = dict(zip(self.read.tolist(), range(self.n_chunks), strict=True))
        hits = []
        for candidate, position, score in zip(
            top.tolist(), self.candidates[top].tolist(), scores[top].tolist(), strict=True
        ):
            signals, at = (
                (of_read, place_among_read[candidate]) if candidate in place_among_read else (self.shortlist, candidate)
            )
            hits.append(
                _hit(self.history[position], position, score, {name: signals[name][at].item() for name in signals})
            )
        return hits

    def _with_unread(self, read_scores: Tensor) -> Tensor:
        """Every candidate's score. Those not read follow the rest, in the shortlist's order."""
        if self.n_chunks == len(self.candidates):
            return read_scores
        cheap = shortlist_scores(self.shortlist)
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
    )
