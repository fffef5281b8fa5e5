"""Scoring every candidate without the reader: what decides which pages are read, and is fused with attention after."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from memreattn.index.wording import asks_about_occasions, is_about_the_past, is_first_person
from memreattn.retrieval.cues import Matcher
from memreattn.retrieval.query import Query
from memreattn.retrieval.repeats import find_crowding
from memreattn.scoring import best_first
from memreattn.scoring.conversation import MOSTLY, Turns, turn_cues
from memreattn.scoring.fusion import PLAIN_WEIGHTS, WEIGHTS, Weight, total, weighted


@dataclass(frozen=True)
class Shortlist:
    """Every tensor is `[candidates]`."""

    signals: dict[str, Tensor]
    """`dense` and `bm25`, raw."""
    cues: dict[str, Tensor]
    """What is weighted and added. One that says nothing for this query is left out."""
    weights: Mapping[str, Weight]
    is_echo: Tensor
    is_repeat: Tensor
    turns: Turns | None = None
    """None with the setting `chat_rules` off."""

    @property
    def is_set_aside(self) -> Tensor:
        """Not read, and ranked last."""
        return self.is_echo | self.is_repeat

    def scores(self) -> Tensor:
        scores = total(weighted(self.cues, self.weights, "shortlist"))
        return scores - (scores.max() - scores.min() + 1) * self.is_set_aside


def plain_shortlist(matcher: Matcher, query: Query) -> Shortlist:
    nothing = torch.zeros(len(matcher.candidates), dtype=torch.bool)
    return Shortlist(*matcher.plainly(query.text), PLAIN_WEIGHTS, nothing, nothing)


def chat_shortlist(matcher: Matcher, query: Query) -> Shortlist:
    turns = matcher.index.arrangement.turns.among(matcher.candidates)
    signals, cues = matcher.in_meaning_and_words(query)
    cues |= matcher.in_particulars(query.text, query.today)
    order = best_first(total(weighted(cues, WEIGHTS, "shortlist")))
    each_time_counts = "period" in cues or asks_about_occasions(query.text)
    is_echo, groups = find_crowding(matcher, query.text, order[turns.is_in_chat[order]], turns, each_time_counts)
    is_repeat, is_said_once = torch.zeros_like(is_echo), torch.ones_like(is_echo)
    for group in groups:  # The newest stands for them all, with the best of their cues.
        is_repeat[group], is_said_once[group] = group != group.max(), False
        for cue in cues.values():
            cue[group.max()] = cue[group].max()
    cues |= turn_cues(turns, cues["distinct"] + cues["bm25"])

    is_statement = turns.is_from_user & (turns.asks <= MOSTLY) & ~turns.is_idle & ~is_echo
    asks_how_things_stand = is_first_person(query.text) and not ("period" in cues or is_about_the_past(query.text))
    if asks_how_things_stand and is_statement.any():
        fact = order[is_statement[order]][:1]
        first_said = next((group for group in groups if fact in group), fact).min()
        speakers = matcher.index.arrangement.speakers[matcher.candidates]
        later = is_statement & is_said_once & (speakers == speakers[fact]) & (torch.arange(len(speakers)) > first_said)
        cues["update"] = matcher.as_updates(later, ~(is_echo | is_repeat), cues)
    return Shortlist(signals, cues, WEIGHTS, is_echo, is_repeat, turns)
