"""Dense vectors from an encoder published in sentence-transformers' layout."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import regex
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from memreattn.errors import ModelError
from memreattn.models import Hardware, find_model, load_weights, once
from memreattn.models.loading import loading

_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16384
_ENGLISH_VOCABULARY = 30_522
_UNKNOWN = ("[UNK]", "<unk>")
_OTHER_SCRIPT = regex.compile(r"(?!\p{Latin})\p{L}")


class Embedder:
    """Unit vectors, `[texts, dimension]`. A text longer than the encoder's window is the mean of its windows."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        folder = find_model(name, weights=True)
        self._model = load_weights(AutoModel, name, hardware)
        with loading(name):
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._takes_first_token = _pools_by_first_token(name, folder)
            self._query_prefix, self._passage_prefix = _prefixes(name, folder)
            window = _json(folder / "sentence_bert_config.json").get("max_seq_length")
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(window or self._model.config.max_position_embeddings - 2)
        self._tokenizer.encode_special_tokens = True  # A typed "[SEP]" is text.
        # BERT's English vocabulary spells other scripts letter by letter, and makes nothing of them.
        self.knows_only_english = self._tokenizer.get_vocab_size() == _ENGLISH_VOCABULARY
        self.dimension: int = self._model.config.hidden_size
        self.fingerprint = _digest([folder / "tokenizer.json", *sorted(folder.glob("*.safetensors"))])
        self.fingerprint += f" {self._passage_prefix!r} {self._takes_first_token} {window}"

    def queries(self, texts: Sequence[str]) -> Tensor:
        return self._embed([self._query_prefix + text for text in texts])

    def passages(self, texts: Sequence[str]) -> Tensor:
        return self._embed([self._passage_prefix + text for text in texts])

    def legibility(self, text: str) -> float:
        """How much of the text is in the encoder's vocabulary and, if it knows only English, in Latin script."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        unknown = {
            at
            for token, span in zip(encoding.tokens, encoding.offsets, strict=True)
            if token in _UNKNOWN
            for at in range(*span)
        }
        if self.knows_only_english:
            unknown |= {letter.start() for letter in _OTHER_SCRIPT.finditer(text)}
        return 1 - len(unknown) / max(1, len("".join(text.split())))

    @torch.inference_mode()
    def _embed(self, texts: list[str]) -> Tensor:
        distinct = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        windows = [
            (number, window.ids)
            for number, encoding in enumerate(self._tokenizer.encode_batch(list(distinct)))
            for window in (encoding, *encoding.overflowing)
        ]
        sums = torch.zeros(len(distinct), self.dimension)
        for batch in self._batches(windows):
            numbers, rows = zip(*batch, strict=True)
            sums.index_add_(0, torch.tensor(numbers), self._pooled(rows))
        return normalize(sums)[[distinct[text] for text in texts]]

    def _batches(self, windows: list[tuple[int, list[int]]]) -> Iterator[list[tuple[int, list[int]]]]:
        """Longest first, so that a batch's rows are alike in length and little of it is padding."""
        windows = sorted(windows, key=lambda window: -len(window[1]))
        tokens = _BATCH_TOKENS.get(self._model.device.type, _ACCELERATOR_BATCH_TOKENS)
        start = 0
        while start < len(windows):
            size = max(1, tokens // len(windows[start][1]))
            yield windows[start : start + size]
            start += size

    def _pooled(self, rows: Sequence[list[int]]) -> Tensor:
        """Each row's vector, weighted by its length."""
        padding = self._model.config.pad_token_id or 0
        ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([[len(row)] for row in rows])
        device = self._model.device
        states = self._model(input_ids=ids.to(device), attention_mask=mask.to(device)).last_hidden_state.float().cpu()
        pooled: Tensor = ((states[:, :1] if self._takes_first_token else states) * mask[..., None]).sum(1)
        return pooled


@once
def load_embedder(name: str, hardware: Hardware) -> Embedder:
    return Embedder(name, hardware)


def _pools_by_first_token(name: str, folder: Path) -> bool:
    pooling = _json(folder / "1_Pooling" / "config.json")
    modes = {key for key, on in pooling.items() if on is True and key.startswith("pooling_mode_")}
    modes = {mode.removeprefix("pooling_mode_").partition("_")[0] for mode in modes} or {
        pooling.get("pooling_mode", "mean")
    }
    if modes not in ({"mean"}, {"cls"}) or any(folder.glob("*_Dense")):
        raise ModelError(f"The embedder {name!r} needs more than mean or first-token pooling. Choose another.")
    return modes == {"cls"}


def _prefixes(name: str, folder: Path) -> tuple[str, str]:
    prompts = _json(folder / "config_sentence_transformers.json").get("prompts") or {}
    if not any(prompts.values()) and re.search(r"\be5\b", Path(name).name):
        return "query: ", "passage: "  # The E5 family names its prefixes only in its model cards.
    return prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""


def _json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _digest(files: list[Path]) -> str:
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return " ".join(digests)
