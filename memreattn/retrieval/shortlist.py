"""Scoring every candidate without the reader: what decides which pages are read, and is fused with attention after."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from memreattn.index import Embedder, Index
from memreattn.index.terms import identifiers
from memreattn.index.wording import asks_about_occasions, is_first_person, question_share, refers_back
from memreattn.retrieval.landmarks import centred, change_direction
from memreattn.retrieval.query import Query
from memreattn.retrieval.repeats import is_echo, repeats
from memreattn.scoring import best_first, fuse, fusion_weights
from memreattn.scoring.conversation import MOSTLY, Turns, credit_replies, soften, update_bonus
from memreattn.scoring.reattn import idf_weights

# The best chunks are checked for echoes and repeats a window at a time, for as long as those fill most of one.
_WINDOW, _MOST_WINDOWS = 400, 10
_IDENTIFIER_WEIGHT = 12.0
_LEAD_UP_WEIGHT, _FOLLOW_UP_WEIGHT = 0.1, 0.75


@dataclass(frozen=True)
class Shortlist:
    """Every tensor is `[candidates]`. With the setting `chat_rules` off, only `signals` says anything."""

    signals: dict[str, Tensor]
    """`dense` and `bm25`, raw."""
    is_echo: Tensor
    is_repeat: Tensor
    bonuses: dict[str, Tensor] = field(default_factory=dict)
    """Added to fused scores, in their units."""
    turns: Turns | None = None
    legibility: float = 1.0
    """The share of the query that the embedder can read."""

    @property
    def is_set_aside(self) -> Tensor:
        """Not read, and ranked last."""
        return self.is_echo | self.is_repeat

    def scores(self) -> Tensor:
        return self.with_replies(self.fused())

    def fused(self, among: Tensor | slice = slice(None), reattn: Tensor | None = None, weight: float = 1) -> Tensor:
        """The scores of some candidates, with their `reattn` at this `weight` if they were read."""
        signals = {name: signal[among] for name, signal in self.signals.items()}
        if reattn is not None:
            signals["reattn"] = reattn if self.turns is None else soften(reattn)
        fused = fuse(signals, fusion_weights(None if reattn is None else weight, self.legibility))
        return sum((bonus[among] for bonus in self.bonuses.values()), fused)

    def with_replies(self, scores: Tensor) -> Tensor:
        """Every candidate's score once replies are credited, and what is set aside is put under all the rest."""
        if self.turns is None:
            return scores
        scores = credit_replies(scores, self.turns)
        return scores - (scores.max() - scores.min() + 1) * self.is_set_aside


def plain_shortlist(index: Index, embedder: Embedder, query: str, candidates: Tensor) -> Shortlist:
    signals = index.signals(query, embedder.queries([query])[0], candidates)
    return Shortlist(signals, *torch.zeros(2, len(candidates), dtype=torch.bool))


def chat_shortlist(index: Index, embedder: Embedder, query: Query, candidates: Tensor) -> Shortlist:
    turns = index.arrangement.turns.among(candidates)
    shortlist = replace(
        plain_shortlist(index, embedder, query.text, candidates),
        bonuses=_identifier_bonus(index, query.text, candidates) | _lead_up_bonus(index, embedder, query, candidates),
        turns=turns,
        legibility=embedder.legibility(query.text),
    )
    order = best_first(shortlist.fused())
    windows, groups = order[turns.is_in_chat[order]].split(_WINDOW), []
    for window in windows[:_MOST_WINDOWS]:
        groups += _set_aside(shortlist, index, embedder, query.text, candidates, window)
        if shortlist.is_set_aside[window].sum() <= len(window) / 2:
            break

    facts = windows[0][(turns.is_from_user & (turns.asks <= MOSTLY) & ~turns.is_idle & ~shortlist.is_echo)[windows[0]]]
    if len(facts) and is_first_person(query.text):
        fact = candidates[next((group for group in groups if facts[0] in group), facts[:1])]
        kept = ~shortlist.is_set_aside  # Fifty repeats would set the scale for everything else.
        change = index.similarity(change_direction(embedder), candidates[kept])
        topic = index.similarity(centred(index.vectors(fact), embedder).mean(0), candidates[kept])
        bonus = update_bonus(change, topic, candidates[kept] > fact.min())
        shortlist.bonuses["update"] = torch.zeros(len(candidates)).masked_scatter(kept, bonus)
    return shortlist


def _set_aside(
    shortlist: Shortlist, index: Index, embedder: Embedder, query: str, candidates: Tensor, window: Tensor
) -> list[Tensor]:
    """Mark the echoes and repeats among the candidates in `window`, and return the groups of repeats."""
    assert shortlist.turns
    if question_share(query) > MOSTLY:
        asked = window[(shortlist.turns.is_from_user & (shortlist.turns.asks > 0))[window]]
        echoes = [is_echo(chunk, query) for chunk in index.arrangement.at(candidates[asked])]
        shortlist.is_echo[asked] = torch.tensor(echoes, dtype=torch.bool)
        window = window[~shortlist.is_echo[window]]
    if asks_about_occasions(query):
        return []
    vectors = centred(index.vectors(candidates[window]), embedder)
    groups = [window[group] for group in repeats(index, candidates[window], vectors, query)]
    for group in groups:  # The newest stands for them all, with the best of their signals.
        shortlist.is_repeat[group] = group != group.max()
        for signal in shortlist.signals.values():
            signal[group.max()] = signal[group].max()
    return groups


def _identifier_bonus(index: Index, query: str, candidates: Tensor) -> dict[str, Tensor]:
    """Models confuse build-blue-116 with build-blue-117. An exact match does not."""
    if not (named := identifiers(query)):
        return {}
    holds = torch.stack([index.holds(identifier, candidates) for identifier in named])
    return {"identifier": _IDENTIFIER_WEIGHT * (idf_weights(holds.sum(1), len(candidates)) @ holds.float())}


def _lead_up_bonus(index: Index, embedder: Embedder, query: Query, candidates: Tensor) -> dict[str, Tensor]:
    """The recent turns count for much in a follow-up, and for little in what may be a change of topic."""
    if not (lead_up := query.lead_up_text.strip()):
        return {}
    weight = _FOLLOW_UP_WEIGHT if refers_back(query.text) else _LEAD_UP_WEIGHT
    return {"lead_up": weight * plain_shortlist(index, embedder, lead_up, candidates).fused()}
