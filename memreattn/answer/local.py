"""Answers from a transformers model in this process."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import DynamicCache

from memreattn.answer.backend import CUT_OFF, check_fits
from memreattn.models import load_generator, load_tokenizer, pick_hardware
from memreattn.models.tokenizer import Turn
from memreattn.settings import Settings


class LocalBackend:
    """Decodes greedily. Counting needs only the tokenizer, so the weights wait for the first answer."""

    def __init__(self, settings: Settings) -> None:
        self._name, self._hardware = settings.answerer, pick_hardware(settings)

    def count(self, text: str) -> int:
        return load_tokenizer(self._name).count(text)

    def generate(self, turns: Sequence[Turn], max_tokens: int) -> Iterator[str]:
        tokenizer, model = load_tokenizer(self._name), load_generator(self._name, self._hardware)
        prompt = tokenizer.chat(turns)
        check_fits(self._name, len(prompt), max_tokens, model.config.get_text_config().max_position_embeddings)
        written: list[int] = []
        sent = ""
        for token in _greedy(model, prompt, max_tokens):
            written.append(token)
            text = tokenizer.decode(written).rstrip("\ufffd")  # A character may take several tokens.
            if len(text) > len(sent):
                yield text[len(sent) :]
                sent = text
        if len(written) == max_tokens:
            yield CUT_OFF


def _greedy(model: Any, prompt: list[int], max_tokens: int) -> Iterator[int]:
    """A plain loop, where `model.generate` would need a thread to stream and a signal to stop."""
    ends = model.generation_config.eos_token_id
    cache, ids = DynamicCache(config=model.config), prompt
    for _ in range(max_tokens):
        with torch.inference_mode():
            logits = model(
                torch.tensor([ids], device=model.device), cache=cache, use_cache=True, logits_to_keep=1
            ).logits
        token = int(logits[0, -1].argmax())
        if token in (ends if isinstance(ends, list) else [ends]):
            return
        yield token
        ids = [token]
