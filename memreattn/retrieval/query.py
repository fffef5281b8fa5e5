"""What a chat's turn asks, as against what only surrounds it."""

from collections.abc import Sequence
from typing import NamedTuple

from memreattn.index.wording import is_request, sentences, words
from memreattn.types import Message

_LONG_QUERY_WORDS = 50
_RECENT_TURNS, _TURN_CHARACTERS = 4, 500


class Query(NamedTuple):
    text: str
    """What is searched for."""
    lead_up: Sequence[Message]
    """What was said before it, or around it."""

    @property
    def lead_up_text(self) -> str:
        return " ".join(turn.content[-_TURN_CHARACTERS:] for turn in self.lead_up[-_RECENT_TURNS:])

    def focused(self) -> "Query":
        """A long turn's questions, with the rest of it as lead-up: chatter would drown them."""
        parts = sentences(self.text) if len(words(self.text)) > _LONG_QUERY_WORDS else []
        asked, rest = [part for part in parts if is_request(part)], [part for part in parts if not is_request(part)]
        return Query(" ".join(asked), [*self.lead_up, Message("user", " ".join(rest))]) if asked and rest else self
