"""Cues that come from how conversations work."""

from typing import NamedTuple

import torch
from torch import Tensor

MOSTLY = 0.6
"""A chunk of which this much asks is a question. One with less also says something."""

_CHANGE_WEIGHT, _MEANING_WEIGHT, _WORDING_WEIGHT = 1.5, 3.0, 8.0
_ODDS_OF_NO_UPDATE = 8.0


class Turns(NamedTuple):
    """What each chunk does in its conversation. All are `[chunks]`."""

    asks: Tensor
    """The share of it that is a question."""
    is_idle: Tensor
    """Small talk, or an assistant's "I don't know"."""
    is_short: Tensor
    is_reply: Tensor
    """It answers a question in the chunk before it."""
    is_from_user: Tensor
    is_in_chat: Tensor
    """False for a part of a document, to which none of this applies."""
    opens_session: Tensor

    def among(self, positions: Tensor) -> "Turns":
        """Those at `positions`, which rise. A reply whose question is left out answers nothing."""
        kept = Turns(*(each[positions] for each in self))
        return kept._replace(is_reply=kept.is_reply & (positions == positions.roll(1) + 1))

    @property
    def needs_its_question(self) -> Tensor:
        """A reply that means little alone, or without which its question is no evidence."""
        return self.is_reply & (self.is_short | (self.asks.roll(1) > MOSTLY))


def turn_cues(turns: Turns, match: Tensor) -> dict[str, Tensor]:
    """A question may `match` a query well and yet tell nothing, so its reply gains. A session opens with the news."""
    reply = match.roll(1).clamp(min=0) * turns.is_reply
    return {
        "question": turns.asks,
        "filler": turns.is_idle.float(),
        "reply": reply,
        "short_reply": reply * turns.is_short,
        "opening": turns.opens_session.float(),
    }


def update_chance(tells_of_change: Tensor, meaning: Tensor, wording: Tensor) -> Tensor:
    """Which of the statements after a fact is its update: one on its subject that tells of a change, in other words.

    An update in the query's own words needs no help. The square root gives a runner-up its chance too.
    """
    odds = _CHANGE_WEIGHT * tells_of_change + _MEANING_WEIGHT * meaning - _WORDING_WEIGHT * wording
    return torch.cat([odds, torch.tensor([_ODDS_OF_NO_UPDATE])]).softmax(0)[:-1].sqrt()


def short_of_the_best(bonus: Tensor, scores: Tensor) -> Tensor:
    """As much of a bonus as leaves the best chunk first. An update is a guess, which must not displace a plain answer.

    >>> short_of_the_best(torch.tensor([0.0, 3.0, 3.0]), scores=torch.tensor([9.0, 8.0, 2.0]))
    tensor([0.0000, 0.9900, 3.0000])
    """
    return bonus.minimum((scores.max() - scores - 0.01).clamp(min=0))
