"""Running a transformers model over KV state that we hold, through its attention interface."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AutoModel, PreTrainedConfig

from memreattn.errors import ModelError
from memreattn.models import Hardware, load_config, load_weights, once
from memreattn.reader.kernel import attend

# Each is tested against eager attention. In others, windows, capped logits, sinks or recurrent state would go unseen.
FAMILIES = ("granite", "llama", "mistral", "qwen2", "qwen3")

KV = list[tuple[Tensor, Tensor]]
"""Keys and values for each layer, `[kv heads, tokens, dim]`."""


class Gaze(NamedTuple):
    """Enough to work out, later, where some rows of one layer's chosen heads look on a page."""

    queries: Tensor
    """`[heads, rows, dim]`, scaled, in float32."""
    own: Tensor
    """`[heads, rows]`: the log-sum-exp of each row's logits over the keys after the page's."""
    keys: Tensor
    """The page's, `[kv heads, tokens, dim]`."""
    kv_head: list[int]
    """Which keys each head uses."""


@dataclass
class Branch:
    """Tokens that continue the first `start` tokens of `past`. A pass fills in `kv`, or `gazes` if rows are scored."""

    past: KV
    start: int
    ids: Sequence[int]
    scored_rows: int = 0
    visible: Tensor | None = None
    """The positions in `past` that it may see, if not all."""
    kv: KV = field(default_factory=list)
    gazes: dict[int, Gaze] = field(default_factory=dict)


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
    def run(self, branches: Sequence[Branch], heads: Mapping[int, list[int]]) -> None:
        """One pass over all the branches, laid end to end with no padding. `heads` lists the chosen ones by layer."""
        ids = [token for branch in branches for token in branch.ids]
        positions = [at for branch in branches for at in range(branch.start, branch.start + len(branch.ids))]
        inputs = torch.tensor([[ids], [positions]], device=self._model.device)
        with self._one_pass_at_a_time, suppress(_DeepEnough):
            self._model(input_ids=inputs[0], position_ids=inputs[1], use_cache=False, branches=branches, chosen=heads)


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
    branches: Sequence[Branch],
    chosen: Mapping[int, list[int]],
    **_: Any,
) -> tuple[Tensor, None]:
    """Each branch sees its own past and itself. The inputs are `[1, heads, tokens, dim]`, after RoPE."""
    layer, is_last = module.layer_idx, module.layer_idx == max(chosen)
    lengths = [len(branch.ids) for branch in branches]
    scaled = (query[0].transpose(0, 1) * scaling).split(lengths)
    pieces = zip(branches, scaled, *(part[0].split(lengths, 1) for part in (query, key, value)), strict=True)
    outputs = []
    for branch, scaled_queries, queries, own_keys, own_values in pieces:
        keys, values = [own_keys], [own_values]
        if branch.start:
            seen = slice(branch.start) if branch.visible is None else branch.visible
            keys.insert(0, branch.past[layer][0][:, seen])
            values.insert(0, branch.past[layer][1][:, seen])
        if not branch.scored_rows:
            branch.kv.append((torch.cat(keys, 1), torch.cat(values, 1)))
        elif layer in chosen:
            page_keys = branch.past[layer][0][:, : branch.start]
            branch.gazes[layer] = _gaze(queries[:, -branch.scored_rows :], scaling, page_keys, own_keys, chosen[layer])
        if not is_last:
            outputs.append(attend(scaled_queries, keys, values))
    if is_last:
        raise _DeepEnough
    return torch.cat(outputs)[None], None


def _gaze(queries: Tensor, scaling: float, page_keys: Tensor, own_keys: Tensor, heads: list[int]) -> Gaze:
    kv_head = [head * len(own_keys) // len(queries) for head in heads]
    chosen = queries[heads].float() * scaling
    logits = chosen @ own_keys[kv_head].float().mT
    rows, own = logits.shape[1:]
    future = torch.ones(rows, own, dtype=torch.bool, device=logits.device).triu(own - rows + 1)
    return Gaze(chosen, logits.masked_fill(future, -torch.inf).logsumexp(-1), page_keys, kv_head)


def _refuse_unreadable(name: str, config: PreTrainedConfig) -> None:
    if config.model_type not in FAMILIES:
        raise ModelError(
            f"Cannot read the attention of {name!r}, a {config.model_type} model. Choose one of these families: "
            f"{', '.join(FAMILIES)}."
        )
    if (rope := config.rope_parameters["rope_type"]) in ("dynamic", "longrope"):
        raise ModelError(f"Cannot read {name!r}: with {rope} RoPE, cached keys go stale. Choose another model.")


AttentionInterface.register("memreattn", _attention)
