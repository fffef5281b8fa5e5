"""Working out each candidate's cues. The formulas are in `scoring`."""

from datetime import date

import torch
from torch import Tensor

from memreattn.index import Embedder, Index
from memreattn.index.terms import STOP_WORDS, identifiers
from memreattn.index.wording import is_about_oneself, words
from memreattn.retrieval.landmarks import centre_of, change_direction
from memreattn.retrieval.periods import period_in
from memreattn.retrieval.query import Query
from memreattn.scoring.conversation import update_chance
from memreattn.scoring.matching import dense_match, distinct_match, nearness_in_time, share_of_best, word_match
from memreattn.scoring.reattn import idf_weights

_NEARBY_CHUNKS = 4
_LEGIBLE = 0.9
_LEAD_UP_SHARE, _FOLLOW_UP_SHARE = 0.1, 0.75


class Matcher:
    """Matches texts against the chunks at the positions `candidates`. Every tensor is `[candidates]`."""

    def __init__(self, index: Index, embedder: Embedder, candidates: Tensor) -> None:
        self.index, self.embedder, self.candidates = index, embedder, candidates
        self._slots = index.arrangement.slots[candidates]

    def plainly(self, text: str) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The raw signals, and the cues that are their z-scores."""
        dense = self.index.similarity(self.embedder.queries([text]), self.candidates)[0]
        bm25 = self.index.bm25.scores(text, self._slots)
        return {"dense": dense, "bm25": bm25}, {"dense": dense_match(dense), "bm25": word_match(bm25)}

    def in_meaning_and_words(self, query: Query) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The raw signals, and the cues. Words make up for the share of a query that the embedder cannot read."""
        lead_up = query.lead_up_text.strip()
        vectors = self.embedder.queries([query.text, lead_up] if lead_up else [query.text])
        centre = centre_of(self.index.total_vector(self.candidates), len(self.candidates), self.embedder)
        to_centre, dense, *to_lead_up = self.index.similarity(torch.cat([centre[None], vectors]), self.candidates)
        bm25, legibility = self.index.bm25.scores(query.text, self._slots), self.embedder.legibility(query.text)
        cues = {
            "dense": legibility * dense_match(dense),
            "distinct": legibility * distinct_match(dense, to_centre, vectors[0], centre),
            "bm25": share_of_best(bm25),
            "nearby": share_of_best(self.index.bm25.scores(query.text, self._slots, self._windows())),
        }
        if legibility < _LEGIBLE:
            cues["spelling"] = (1 - legibility) * cues["bm25"]
        if lead_up:  # Recent turns count for much in a follow-up, and for little in what may be a change of topic.
            match = dense_match(to_lead_up[0]) + share_of_best(self.index.bm25.scores(lead_up, self._slots))
            cues["lead_up"] = (_FOLLOW_UP_SHARE if query.is_follow_up else _LEAD_UP_SHARE) * match
        return {"dense": dense, "bm25": bm25}, cues

    def in_particulars(self, text: str, today: date) -> dict[str, Tensor]:
        """The thing, the time and the speaker that a query names, if it does."""
        arrangement, candidates, cues = self.index.arrangement, self.candidates, {}
        if named := identifiers(text):  # Models confuse build-blue-116 with build-blue-117. An exact match does not.
            holds = torch.stack([self.index.holds(identifier, candidates) for identifier in named])
            cues["identifier"] = idf_weights(holds.sum(1), len(candidates)) @ holds.float()
        if period := period_in(text, today):
            cues["period"] = nearness_in_time(arrangement.days[candidates], *map(date.toordinal, period))
        asked = set(words(text)) - STOP_WORDS
        if speakers := [speaker for speaker, name in arrangement.names.items() if asked.intersection(words(name))]:
            cues["named"] = torch.isin(arrangement.speakers[candidates], torch.tensor(speakers)).float()
        if is_about_oneself(text):
            turns = arrangement.turns
            cues["own_words"] = (turns.is_from_user | ~turns.is_in_chat)[candidates].float()
        return cues

    def as_updates(self, later: Tensor, kept: Tensor, cues: dict[str, Tensor]) -> Tensor:
        """For the statements that are `later` than a fact. The `kept` set the scale, as fifty repeats would skew it."""
        change = self.index.similarity(change_direction(self.embedder)[None], self.candidates[kept])[0]
        chances = update_chance(dense_match(change)[later[kept]], cues["distinct"][later], cues["bm25"][later])
        return torch.zeros(len(later)).masked_scatter(later, chances)

    def _windows(self) -> tuple[Tensor, Tensor]:
        """Where each candidate's neighbourhood starts and stops, within its own session or document."""
        passage = self.index.arrangement.passage_of[self.candidates]
        lengths, at = passage.bincount(), torch.arange(len(passage))
        stops = lengths.cumsum(0)[passage]
        return (at - _NEARBY_CHUNKS).maximum(stops - lengths[passage]), (at + _NEARBY_CHUNKS + 1).minimum(stops)
