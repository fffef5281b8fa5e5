"""What a chat's turn asks, as against what only surrounds it."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from memreattn.index.wording import (
    is_first_person,
    is_request,
    is_small_talk,
    proper_names,
    refers_back,
    sentences,
    subject_terms,
    words,
)
from memreattn.types import Message

_LONG_QUERY_WORDS = 50
_RECENT_TURNS, _TURN_CHARACTERS = 4, 500


class Query(NamedTuple):
    text: str
    """What is searched for."""
    lead_up: Sequence[Message]
    """What was said before it, or around it."""
    today: date

    @property
    def lead_up_text(self) -> str:
        return " ".join(turn.content[-_TURN_CHARACTERS:] for turn in self.lead_up[-_RECENT_TURNS:])

    @property
    def is_follow_up(self) -> bool:
        """Whether it leans on its lead-up, by a pronoun or by naming next to nothing: "Why?", "What colour?"."""
        has_own_subject = is_first_person(self.text) or proper_names(self.text)
        is_bare = len(subject_terms(self.text)) <= (0 if has_own_subject else 1)
        return bool(self.lead_up) and (is_bare or refers_back(self.text))

    def focused(self) -> "Query":
        """Chatter would drown a long turn's question, and "yes please" asks for whatever was just offered."""
        if self.lead_up and is_small_talk(self.text):
            offer = _requests(sentences(self.lead_up[-1].content[-_TURN_CHARACTERS:]))
            return self._replace(text=offer) if subject_terms(offer) else self
        parts = sentences(self.text) if len(words(self.text)) > _LONG_QUERY_WORDS else []
        asked, rest = _requests(parts), " ".join(part for part in parts if not is_request(part))
        # "Any ideas?" says nothing without the rest.
        focused = self._replace(text=asked, lead_up=[*self.lead_up, Message("user", rest)])
        return focused if rest and subject_terms(asked) else self


def _requests(parts: list[str]) -> str:
    return " ".join(filter(is_request, parts))
