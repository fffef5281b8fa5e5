"""Scoring every head on labelled questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from memreattn.errors import InputError
from memreattn.heads.examples import Example
from memreattn.models import Profile
from memreattn.progress import progress_bar
from memreattn.retrieval import SearchReading
from memreattn.retrieval.pipeline import Pipeline
from memreattn.scoring import chunk_sum
from memreattn.settings import Settings

Criterion = Literal["recall", "qrhead"]

_DEEPEST_RANK = 10
_DESCRIPTIONS = {
    "recall": f"Each head's own recall, averaged over the top 1 to {_DEEPEST_RANK}",
    "qrhead": "Calibrated attention on the evidence (QRHead's criterion)",
}


@dataclass(frozen=True)
class Detection:
    profile: Profile
    scores: Tensor
    """`[layers, heads]`: each head's mean over the questions."""


def detect_heads(
    settings: Settings, examples: Sequence[Example], criterion: Criterion = "recall", count: int = 8
) -> Detection:
    """A profile with the `count` best heads of `settings.model`, read in the layout that searches will use."""
    pipeline = Pipeline(settings.model_copy(update={"heads": "all", "fusion": False}), reads_everything=True)
    measure = _recall if criterion == "recall" else _attention_on_gold
    by_question = [measure(*case) for case in _scored_messages(pipeline, examples)]
    if not by_question:
        raise InputError("No question names a message of its history as gold. Check that the ids match.")
    scores, every_head = torch.stack(by_question).mean(0), pipeline.profile.heads
    best = tuple(every_head[at] for at in scores.argsort(descending=True, stable=True)[:count].tolist())
    sources = pipeline.profile.sources | {"heads": f"{_DESCRIPTIONS[criterion]}, on {len(by_question)} questions"}
    for measured_with_other_heads in "attention_weight", "relevant_attention":
        sources.pop(measured_with_other_heads, None)
    layers = every_head[-1][0] + 1
    return Detection(pipeline.profile.model_copy(update={"heads": best, "sources": sources}), scores.view(layers, -1))


def _scored_messages(pipeline: Pipeline, examples: Sequence[Example]) -> Iterator[tuple[Tensor, Tensor]]:
    """For each question: every head's calibrated attention, `[heads, messages]`, and which messages are gold."""
    total = sum(len(example.questions) for example in examples)
    with progress_bar("Scoring heads", total, "question", enabled=pipeline.settings.progress) as bar:
        for messages, questions in examples:
            index = pipeline.new_index()
            for row, (message, derived) in enumerate(zip(messages, pipeline.indexer.derive(messages), strict=True)):
                index.add(row, (row,), message, derived)
            for question, gold_ids in questions:
                gold = torch.tensor([message.id in gold_ids for message in messages])
                if gold.any() and (reading := pipeline.read(index, pipeline.query(question), by_head=True)).n_chunks:
                    yield _by_message(reading, len(messages)), gold
                bar.update()
            pipeline.remove(index, set(index.rows))


def _by_message(reading: SearchReading, n_messages: int) -> Tensor:
    assert reading.by_head is not None
    message_of_chunk = torch.tensor([chunk.row for chunk in reading.chunks])
    return chunk_sum(reading.by_head, message_of_chunk[reading.chunk], n_messages)


def _attention_on_gold(scores: Tensor, gold: Tensor) -> Tensor:
    return scores[:, gold].sum(1)


def _recall(scores: Tensor, gold: Tensor) -> Tensor:
    found = gold[scores.topk(min(_DEEPEST_RANK, len(gold))).indices].cumsum(1)
    return (found / gold.sum()).mean(1)
