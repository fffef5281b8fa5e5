"""Answers from an OpenAI-style server: vLLM, Ollama, llama.cpp or OpenAI itself."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import openai
import tiktoken

from memreattn.answer.backend import CUT_OFF
from memreattn.errors import AnswererError
from memreattn.models import load_tokenizer
from memreattn.models.tokenizer import Turn
from memreattn.settings import Settings

_OPENAI_HOST = "api.openai.com"
# ChatML, Llama 3 and Phi; DeepSeek; Gemma; Llama 2 and Mistral.
_CONTROL_TOKEN_START = re.compile(
    r"<(?=[|｜]|(?:start|end)_of_turn>|[be]os>|/?s>|</?SYS>>)|\[(?=/?(?:INST|SYSTEM_PROMPT)\])"
)


class ServerBackend:
    def __init__(self, settings: Settings) -> None:
        assert settings.answerer_url
        url = settings.answerer_url
        self._settings, self._is_openai = settings, url.host == _OPENAI_HOST
        self._address = f"{url.scheme}://{url.host}:{url.port}{url.path}"  # Without any password in it.
        key = settings.answerer_api_key and settings.answerer_api_key.get_secret_value()
        key = key or (os.environ.get("OPENAI_API_KEY") if self._is_openai else None) or "none"
        headers = {} if self._is_openai else _withheld_headers() | {"Authorization": f"Bearer {key}"}
        self._client = openai.OpenAI(base_url=str(url), api_key=key, default_headers=headers, max_retries=1)

    def count(self, text: str) -> int:
        return self._counter(text)

    def generate(self, turns: Sequence[Turn], max_tokens: int) -> Iterator[str]:
        messages: Any = [{"role": role, "content": _without_control_tokens(text)} for role, text in turns]
        # OpenAI's reasoning models refuse both `max_tokens` and a temperature; other servers know only those.
        limits: Any = (
            {"max_completion_tokens": max_tokens} if self._is_openai else {"max_tokens": max_tokens, "temperature": 0}
        )
        model, finished = self._settings.answerer, False
        try:
            with self._client.chat.completions.create(model=model, messages=messages, stream=True, **limits) as stream:
                for choice in (choice for event in stream for choice in event.choices):
                    finished |= bool(choice.finish_reason)
                    if choice.delta.content:
                        yield choice.delta.content
                    if choice.finish_reason == "length":
                        yield CUT_OFF
        except openai.APIConnectionError as error:
            raise AnswererError(
                f"Cannot reach the server at {self._address}. Start it, or correct answerer_url."
            ) from error
        except openai.APIError as error:
            raise AnswererError(
                f"The server at {self._address} refused to answer with {model!r}: {error.message[:300]}. "
                "Check answerer, answerer_api_key, and answerer_url (which usually ends in /v1)."
            ) from error
        if not finished:
            raise AnswererError(f"The server at {self._address} stopped before the end of the answer. See its log.")

    @cached_property
    def _counter(self) -> Callable[[str], int]:
        """Exact for OpenAI's models. Another server's tokenizer is unknown here, so the reader's stands in."""
        try:
            name = tiktoken.encoding_name_for_model(self._settings.answerer)
        except KeyError:
            return load_tokenizer(self._settings.model).count
        try:
            encoding = tiktoken.get_encoding(name)
        except (OSError, ValueError) as error:
            raise AnswererError(
                f"Cannot download tiktoken's {name}. Connect once, or set TIKTOKEN_CACHE_DIR."
            ) from error
        return lambda text: len(encoding.encode_ordinary(text))


def _withheld_headers() -> dict[str, Any]:
    """The client would send the OPENAI_* variables to whichever server it is given."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return {
        name: openai.omit
        for name in ("OpenAI-Organization", "OpenAI-Project", *custom)
        if name.lower() != "authorization"
    }


def _without_control_tokens(text: str) -> str:
    """Servers tokenize after applying the template, so a typed `<|im_end|>` would end the turn. A space spoils it."""
    return _CONTROL_TOKEN_START.sub(r"\g<0> ", text)
