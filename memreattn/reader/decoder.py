"""Running a transformers model over KV state that we hold, through its attention interface."""

import copy
import threading
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AutoModel, PreTrainedConfig

from memreattn.errors import ModelError
from memreattn.models import Hardware, load_config, load_generator, load_weights, once
from memreattn.reader.passes import Asking, Prefill

# Each is tested against eager attention.
FAMILIES = ("gemma3_text", "granite", "llama", "mistral", "phi", "phi3", "qwen2", "qwen3")
_WHY_NOT = {
    "gemma2": "it caps its attention logits",
    "gemma3": "it is built around a vision tower",
    "gpt_oss": "its attention has sinks",
}


class Decoder:
    """The first `depth` layers of a language model. With `is_answerer`, the answerer's own weights serve."""

    def __init__(self, name: str, depth: int, hardware: Hardware, is_answerer: bool) -> None:
        config = load_config(name)
        _refuse_unreadable(name, config)
        self._model: Any
        if is_answerer:
            self._model = _twin(load_generator(name, hardware).base_model)
            self._model.config.num_hidden_layers, self._model.config._attn_implementation = depth, "memreattn"
        else:
            per_layer = {"layer_types": kinds[:depth]} if (kinds := getattr(config, "layer_types", None)) else {}
            self._model = load_weights(
                AutoModel, name, hardware, num_hidden_layers=depth, attn_implementation="memreattn", **per_layer
            )
        for number, layer in enumerate(self._model.layers):
            layer.register_forward_pre_hook(partial(_take_batch, number), with_kwargs=True)
        self.kv_dtype = hardware.kv_dtype
        self._one_pass_at_a_time = threading.Lock()  # A pass uses every core, and writes into its pages.
        # No prompt is longer than a sliding window, so the window hides nothing.
        self.context_tokens: int = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**31)

    @torch.inference_mode()
    def run(self, work: Prefill | Asking) -> None:
        ids, positions = (each.to(self._model.device) for each in work.inputs())
        with self._one_pass_at_a_time, suppress(_DeepEnough):
            self._model(input_ids=ids, position_ids=positions, use_cache=False, work=work)


@once
def load_decoder(name: str, depth: int, hardware: Hardware, is_answerer: bool) -> Decoder:
    return Decoder(name, depth, hardware, is_answerer)


class _DeepEnough(Exception):
    """Ends a pass at the last queries and keys that are needed."""


def _take_batch(layer: int, _module: Any, args: tuple[Tensor], kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Before each layer: narrow its inputs to the sequences that it computes. Until they part, they are all alike."""
    cos, sin = (each[kwargs["work"].batch(layer)] for each in kwargs["position_embeddings"])
    hidden = args[0] if len(args[0]) == len(cos) else args[0][:1].expand(len(cos), -1, -1)
    return (hidden,), kwargs | {"position_embeddings": (cos, sin)}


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
    grouped = (query * scaling).unflatten(1, (key.shape[1], -1)).transpose(2, 3).contiguous()
    return work.attend(module.layer_idx, grouped, key, value).transpose(1, 2).flatten(2, 3), None


def _twin(model: torch.nn.Module) -> torch.nn.Module:
    """The same tensors in modules of their own, which can be configured and hooked without touching the first's."""
    held = (each for module in model.modules() for each in vars(module).values() if isinstance(each, Tensor))
    return copy.deepcopy(model, {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers(), *held)})


def _refuse_unreadable(name: str, config: PreTrainedConfig) -> None:
    if (family := config.model_type) not in FAMILIES:
        reason = _WHY_NOT.get(family, "its attention has not been checked against ours, and might be read wrongly")
        raise ModelError(
            f"Cannot read {name!r}, a {family} model: {reason}. Choose one of these families: {', '.join(FAMILIES)}."
        )
    if getattr(config, "use_bidirectional_attention", False) or getattr(config, "attn_logit_softcapping", None):
        raise ModelError(f"Cannot read {name!r}: its attention is bidirectional or capped. Choose another model.")
    ropes = config.rope_parameters
    for rope in [ropes] if "rope_type" in ropes else ropes.values():  # Gemma 3 has one for each kind of layer.
        if (kind := rope["rope_type"]) in ("dynamic", "longrope"):
            raise ModelError(f"Cannot read {name!r}: with {kind} RoPE, cached keys go stale. Choose another model.")


AttentionInterface.register("memreattn", _attention)
