"""What writes answers."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from memreattn.errors import InputError
from memreattn.models.tokenizer import Turn
from memreattn.settings import Settings

CUT_OFF = " […]"
"""Ends a reply that reached its limit of tokens."""


class Backend(Protocol):
    def count(self, text: str) -> int:
        """The tokens that `text` takes in this model's prompt."""

    def generate(self, turns: Sequence[Turn], max_tokens: int) -> Iterator[str]:
        """The model's reply, piece by piece, and then `CUT_OFF` if it had more to say.

        vLLM writes all the replies that have been asked for in one batch, so ask for many before reading any.
        """


def open_backend(settings: Settings) -> Backend:
    """A local model, unless the settings name a server."""
    if settings.answerer_url:
        from memreattn.answer.server import ServerBackend

        return ServerBackend(settings)
    if settings.answerer_engine == "vllm":
        from memreattn.answer.vllm import VllmBackend

        return VllmBackend(settings)
    from memreattn.answer.local import LocalBackend

    return LocalBackend(settings)


def check_fits(name: str, prompt_tokens: int, max_tokens: int, context_tokens: int) -> None:
    if prompt_tokens + max_tokens > context_tokens:
        raise InputError(
            f"The prompt ({prompt_tokens:,} tokens) and answer ({max_tokens:,}) do not fit the {context_tokens:,} "
            f"of {name}. Lower max_tokens or answer_tokens, or choose an answerer with a longer context."
        )
