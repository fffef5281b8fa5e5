"""Running a transformers model over KV state that we hold, through its attention interface."""

import threading
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AutoModel, PreTrainedConfig

from memreattn.errors import ModelError
from memreattn.models import Hardware, load_config, load_weights, once
from memreattn.reader.passes import Asking, Prefill

# Each is tested against eager attention. In others, windows, capped logits, sinks or recurrent state would go unseen.
FAMILIES = ("granite", "llama", "mistral", "qwen2", "qwen3")


class Decoder:
    """The first `depth` layers of a language model."""

    def __init__(self, name: str, depth: int, hardware: Hardware) -> None:
        config = load_config(name)
        _refuse_unreadable(name, config)
        per_layer = {"layer_types": kinds[:depth]} if (kinds := getattr(config, "layer_types", None)) else {}
        self._model = load_weights(
            AutoModel, name, hardware, num_hidden_layers=depth, attn_implementation="memreattn", **per_layer
        )
        self._one_pass_at_a_time = threading.Lock()  # A pass uses every core.
        self.context_tokens: int = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**31)

    @torch.inference_mode()
    def run(self, work: Prefill | Asking) -> None:
        ids, positions = (each.to(self._model.device) for each in work.inputs())
        with self._one_pass_at_a_time, suppress(_DeepEnough):
            self._model(input_ids=ids, position_ids=positions, use_cache=False, work=work)


@once
def load_decoder(name: str, depth: int, hardware: Hardware) -> Decoder:
    return Decoder(name, depth, hardware)


class _DeepEnough(Exception):
    """Ends a pass at the last queries and keys that are needed."""


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    scaling: float,
    work: Prefill | Asking,
    **_: Any,
) -> tuple[Tensor, None]:
    """transformers calls this in each layer, with `[batch, heads, tokens, dim]` after RoPE."""
    work.record(module.layer_idx, query, key, value, scaling)
    if module.layer_idx == module.config.num_hidden_layers - 1:
        raise _DeepEnough
    return work.attend(module.layer_idx, query.transpose(1, 2) * scaling, key, value), None


def _refuse_unreadable(name: str, config: PreTrainedConfig) -> None:
    if config.model_type not in FAMILIES:
        raise ModelError(
            f"Cannot read the attention of {name!r}, a {config.model_type} model. Choose one of these families: "
            f"{', '.join(FAMILIES)}."
        )
    if (rope := config.rope_parameters["rope_type"]) in ("dynamic", "longrope"):
        raise ModelError(f"Cannot read {name!r}: with {rope} RoPE, cached keys go stale. Choose another model.")


AttentionInterface.register("memreattn", _attention)
