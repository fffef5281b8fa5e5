"""Cues that come from how conversations work."""

from typing import NamedTuple

from torch import Tensor

from memreattn.scoring.matching import dense_match

MOSTLY = 0.6
"""A chunk of which this much asks is a question. One with less also says something."""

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


def update_bonus(tells_of_change: Tensor, like_the_fact: Tensor, is_later: Tensor) -> Tensor:
    """Favours what came after a fact, is on its topic and tells of a change. That seldom has the query's words."""
    change, topic = dense_match(tells_of_change), dense_match(like_the_fact)
    return (_CHANGE_WEIGHT * change + _TOPIC_WEIGHT * topic) * is_later
