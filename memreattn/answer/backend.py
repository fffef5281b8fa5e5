"""What writes answers."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from memreattn.models.tokenizer import Turn
from memreattn.settings import Settings

CUT_OFF = " […]"
"""Ends a reply that reached its limit of tokens."""


class Backend(Protocol):
    def count(self, text: str) -> int:
        """The tokens that `text` takes in this model's prompt."""

    def generate(self, turns: Sequence[Turn], max_tokens: int) -> Iterator[str]:
        """The model's reply, piece by piece, and then `CUT_OFF` if it had more to say."""


def open_backend(settings: Settings) -> Backend:
    """A local model, unless the settings name a server."""
    if settings.answerer_url:
        from memreattn.answer.server import ServerBackend

        return ServerBackend(settings)
    from memreattn.answer.local import LocalBackend

    return LocalBackend(settings)
