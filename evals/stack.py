"""The stack that people use today: rank fusion of BM25 and an embedder, re-ranked by a cross-encoder."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from memreattn.models import Hardware, find_model, load_weights
from memreattn.retrieval import SearchReading
from memreattn.scoring import best_first

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_RRF_K, _RERANKED, _BATCH = 60, 50, 10


class CrossEncoder:
    """Loaded as memreattn loads its own models, in the same dtype and with the same packed weights."""

    def __init__(self, hardware: Hardware) -> None:
        self._model = load_weights(AutoModelForSequenceClassification, CROSS_ENCODER, hardware)
        self._tokenizer = AutoTokenizer.from_pretrained(find_model(CROSS_ENCODER))

    @torch.inference_mode()
    def scores(self, query: str, texts: Sequence[str]) -> Tensor:
        """In batches of like length, so that the baseline loses no time to padding."""
        scores = torch.zeros(len(texts))
        for batch in torch.tensor([len(text) for text in texts]).argsort().split(_BATCH):
            pairs = [query] * len(batch), [texts[at] for at in batch]
            inputs = self._tokenizer(*pairs, padding=True, truncation=True, return_tensors="pt")
            scores[batch] = self._model(**inputs.to(self._model.device)).logits[:, 0].float().cpu()
        return scores


cross_encoder = cache(CrossEncoder)


def reciprocal_rank_fusion(signals: Sequence[Tensor]) -> Tensor:
    return torch.stack([1 / (_RRF_K + 1 + best_first(signal).argsort()) for signal in signals]).sum(0)


def stack_scores(query: str, shortlisted: SearchReading, hardware: Hardware) -> Tensor:
    """Every candidate's score: the best 50 by the cross-encoder, and then the rest by rank fusion."""
    assert shortlisted.shortlist
    scores = reciprocal_rank_fusion(list(shortlisted.shortlist.signals.values()))
    top = best_first(scores)[:_RERANKED]
    lines = [chunk.line for chunk in shortlisted.arrangement.at(shortlisted.candidates[top])]
    reranked = cross_encoder(hardware).scores(query, lines)
    return scores.index_put((top,), reranked - reranked.min() + 1)
