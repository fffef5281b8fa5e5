"""Every option, validated once."""

import os
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AnyHttpUrl, ByteSize, Field, NonNegativeInt, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from pydantic_settings import SettingsError as EnvironmentValueError

from memreattn.errors import SettingsError

_ENVIRONMENT_PREFIX = "MEMREATTN_"
_SMOL = "HuggingFaceTB/SmolLM2-{}-Instruct"

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "fast": {"model": _SMOL.format("135M"), "answerer": _SMOL.format("360M")},
    "paper": {"layout": "whole", "prompt": "paper", "chunk_tokens": None, "fusion": False, "chat_rules": False},
    "multilingual": {
        "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "attention_weight": 0.5,
    },
}

Head = tuple[NonNegativeInt, NonNegativeInt]
"""A layer and a head in it, both counted from 0."""
Name = Annotated[str, Field(min_length=1)]


class Settings(BaseSettings):
    """Keywords win over `MEMREATTN_*` variables, which win over the preset. docs/settings.md describes each."""

    model_config = SettingsConfigDict(
        env_prefix=_ENVIRONMENT_PREFIX, env_ignore_empty=True, frozen=True, extra="forbid", hide_input_in_errors=True
    )

    store: Name | None = Field(None, repr=False)  # A URL may hold a password.
    user: Name = "default"
    preset: Literal["default", "fast", "paper", "multilingual"] = "default"

    model: Name = _SMOL.format("360M")
    heads: Literal["all"] | Annotated[tuple[Head, ...], Field(min_length=1)] | None = None
    layout: Literal["paged", "whole"] | None = None
    prompt: Literal["chat", "paper"] = "chat"
    chunk_tokens: Annotated[int, Field(ge=16)] | None = 128
    page_tokens: Annotated[int, Field(ge=32)] | None = None
    read_tokens: NonNegativeInt | None = None
    embedder: Name = "intfloat/e5-small-v2"

    idf: bool = True
    entropy: bool = True
    fusion: bool = True
    attention_weight: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1.0
    chat_rules: bool = True
    min_relevance: Annotated[float, Field(ge=0, le=1)] = 0.5

    answerer: Name = _SMOL.format("1.7B")
    answerer_url: AnyHttpUrl | None = Field(None, repr=False)
    answerer_api_key: SecretStr | None = None
    answerer_engine: Literal["transformers", "vllm"] = "transformers"
    answerer_gpus: Annotated[int, Field(ge=1)] = 1
    answerer_gpu_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    answer_tokens: Annotated[int, Field(ge=1)] = 256

    device: Name = "auto"
    device_map: Literal["auto", "balanced", "sequential"] | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    cache_bytes: ByteSize | None = None
    disk_cache_bytes: ByteSize = ByteSize(4 * 2**30)
    progress: bool = True

    def __init__(self, **values: Any) -> None:
        _refuse_unknown(values)
        values |= {name: os.fspath(path) for name, path in values.items() if isinstance(path, os.PathLike)}
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise SettingsError(_explain(error)) from None
        except EnvironmentValueError as error:
            raise SettingsError(f"A {_ENVIRONMENT_PREFIX}* variable is not valid JSON: {error}") from None

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("answerer_url") and not values.get("answerer"):
            raise SettingsError(
                "answerer_url names a server: also set answerer, to the name of a model that it serves."
            )
        return PRESETS.get(str(values.get("preset")), {}) | values

    @property
    def answers_with_reader(self) -> bool:
        return self.answerer == self.model and self.answerer_engine == "transformers" and not self.answerer_url

    def for_user(self, user: str) -> Self:
        return type(self)(**dict(self) | {"user": user})


def _refuse_unknown(values: dict[str, Any]) -> None:
    spelt = {name: name for name in values} | {
        variable.lower().removeprefix(_ENVIRONMENT_PREFIX.lower()): variable
        for variable in os.environ
        if variable.upper().startswith(_ENVIRONMENT_PREFIX)
    }
    for name in spelt.keys() - Settings.model_fields.keys():
        close = get_close_matches(name, Settings.model_fields, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The settings are {', '.join(Settings.model_fields)}."
        raise SettingsError(f"Unknown setting {spelt[name]!r}. {hint}")


def _explain(error: ValidationError) -> str:
    fault = error.errors()[0]
    if not fault["loc"]:
        return fault["msg"].removeprefix("Value error, ")
    name = fault["loc"][0]
    shown = "" if name in ("answerer_api_key", "answerer_url") else f" {fault['input']!r:.80}"
    return f"Bad value{shown} for the setting {name!r}. {fault['msg']}."
