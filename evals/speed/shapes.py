"""The whole layout on random weights in a large model's shape. Time and memory do not depend on the weights."""

import random
from collections.abc import Iterator
from importlib.resources import files
from pydoc_data.topics import topics
from typing import Any, NamedTuple

import torch
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from evals.speed.bench import Bench
from evals.speed.history import Keywords
from evals.speed.meters import peak_resident_gb
from evals.speed.passages import beside_qrhead, ranking, within
from evals.speed.results import Row
from memreattn import Settings
from memreattn.models import Profile, pick_hardware
from memreattn.models.loading import loading


class Shape(NamedTuple):
    profile: str
    """Whose heads are read, which decides how deep a pass goes."""
    model_type: str
    vocab_size: int
    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int


SHAPES = {
    "Llama-3.1-8B": Shape("Llama-3.1-8B-Instruct", "llama", 128_256, 32, 4096, 14_336, 32, 8, 128),
    "Llama-3.2-3B": Shape("Llama-3.2-3B-Instruct", "llama", 128_256, 28, 3072, 8192, 24, 8, 128),
    "Llama-3.2-1B": Shape("Llama-3.2-1B-Instruct", "llama", 128_256, 16, 2048, 8192, 32, 8, 64),
    "Qwen3-4B": Shape("Qwen3-4B-Instruct-2507", "qwen3", 151_936, 36, 2560, 9728, 32, 8, 128),
    "tiny": Shape("Llama-3.2-1B-Instruct", "llama", 8000, 16, 64, 128, 32, 8, 16),
}

_CONTEXT_TOKENS, _PEAK_TOKENS, _PEAK_GB = 131_072, 128_000, 40
_CHAT_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_ENGLISH = " ".join(topics.values()).split()  # Python's own manual is always at hand.


def whole_layout(bench: Bench, name: str, tokens: int) -> Iterator[Row]:
    settings = bench.default | _build(bench, SHAPES[name]) | {"preset": "paper"}
    queries = [" ".join(random.Random(seed).choices(_ENGLISH, k=12)) + "?" for seed in range(4)]
    yield _peak_memory(settings, bench.scaled(_PEAK_TOKENS), queries[0])  # Before the baseline's weights are loaded.
    yield from beside_qrhead(settings, within(tokens, _passages(), settings["model"]), queries, first_speedup=1.7)


def _peak_memory(settings: Keywords, tokens: int, query: str) -> Row:
    device = pick_hardware(Settings(**settings)).device
    read = ranking(settings, within(tokens, _passages(), settings["model"]))
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
        read(query)
        peak, note = torch.cuda.max_memory_reserved(device) / 1e9, "Reserved on the card, weights included."
    else:
        peak_resident_gb(reset=True)
        read(query)
        peak, note = peak_resident_gb(), "Resident in this process."
    return Row(f"peak memory reading {tokens:,} tokens", peak, _PEAK_GB, "the limit", at_most=1, unit="GB", note=note)


def _build(bench: Bench, shape: Shape) -> Keywords:
    """A folder that holds the model, as the settings that read it."""
    folder, hardware = bench.scratch / "model", pick_hardware(Settings(**bench.default))
    sizes: dict[str, Any] = shape._asdict()
    profile = files("memreattn.models") / "profiles" / f"{sizes.pop('profile')}.json"
    with loading(shape.profile), hardware.device:
        config = AutoConfig.for_model(max_position_embeddings=_CONTEXT_TOKENS, **sizes)
        AutoModelForCausalLM.from_config(config, dtype=hardware.dtype).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return {"model": str(folder), "heads": Profile.model_validate_json(profile.read_bytes()).heads}


def _tokenizer() -> PreTrainedTokenizerFast:
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(
        topics.values(), vocab_size=8000, special_tokens=["<|im_start|>", "<|im_end|>"], show_progress=False
    )
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(trained.to_str()), chat_template=_CHAT_TEMPLATE)


def _passages() -> Iterator[str]:
    generator = random.Random(0)
    while True:
        yield " ".join(generator.choices(_ENGLISH, k=200))
