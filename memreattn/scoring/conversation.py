"""Signals that come from how conversations work."""

from typing import NamedTuple

import torch
from torch import Tensor

from memreattn.scoring.fusion import standardised

MOSTLY = 0.6
"""A chunk of which this much asks is a question. One with less also says something."""

_QUESTION_DISCOUNT = 0.8
_SHORT_REPLY_CREDIT, _LONG_REPLY_CREDIT = 0.9, 0.5
_CHANGE_WEIGHT, _TOPIC_WEIGHT = 0.6, 0.2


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

    def among(self, positions: Tensor) -> "Turns":
        """Those at `positions`, which rise. A reply whose question is left out answers nothing."""
        kept = Turns(*(each[positions] for each in self))
        return kept._replace(is_reply=kept.is_reply & (positions == positions.roll(1) + 1))

    @property
    def needs_its_question(self) -> Tensor:
        """A reply that means little alone, or without which its question is no evidence."""
        return self.is_reply & (self.is_short | (self.asks.roll(1) > MOSTLY))


def credit_replies(scores: Tensor, turns: Turns) -> Tensor:
    """A question matches a query well and tells nothing, so its score goes to its reply. Idle chunks lose theirs."""
    emptiness = torch.where(turns.is_idle, 1, turns.asks * (turns.asks > MOSTLY))
    own = scores - _QUESTION_DISCOUNT * emptiness * scores.clamp(min=0)
    credit = scores.roll(1) * torch.where(turns.is_short, _SHORT_REPLY_CREDIT, _LONG_REPLY_CREDIT)
    return torch.where(turns.is_reply & (credit > 0), torch.maximum(own, credit), own)


def soften(attention: Tensor) -> Tensor:
    """Attention has a long tail. Unless that is drawn in, one chunk takes all of the z-score's range.

    >>> soften(torch.tensor([0.0, 0.0, 0.1, 1.0])).round(decimals=2)
    tensor([0.0000, 0.0000, 0.1000, 0.6700])
    """
    scale = attention.std(correction=0).clamp(min=1e-9)
    return torch.asinh(attention / scale) * scale


def update_bonus(tells_of_change: Tensor, like_the_fact: Tensor, is_later: Tensor) -> Tensor:
    """Favours what came after a fact, is on its topic and tells of a change. That seldom has the query's words."""
    change, topic = standardised(tells_of_change, "dense"), standardised(like_the_fact, "dense")
    return (_CHANGE_WEIGHT * change + _TOPIC_WEIGHT * topic) * is_later
