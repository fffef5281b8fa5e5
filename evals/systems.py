"""The systems compared. Those in one group differ only in scoring, and share one read of the model."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from evals.cases import Corpus, Question
from evals.stack import cross_encoder, stack_scores
from memreattn import Hit, Memory, Reranker, Settings
from memreattn.models import load_profile, pick_hardware
from memreattn.retrieval import SearchReading
from memreattn.retrieval.ranking import Steps
from memreattn.scoring import best_first
from memreattn.scoring.fusion import WEIGHTS

GROUPS: dict[str, dict[str, Any]] = {
    "stack": {"read_tokens": 0, "chat_rules": False},
    "default": {},
    "plain": {"chat_rules": False},
    "fast": {"preset": "fast"},
    # The papers' layout and prompt, on the same chunks as the others. ICR needs every head, and then QRHead is free.
    "qrhead": {"preset": "paper", "chunk_tokens": 128},
    "icr": {"preset": "paper", "chunk_tokens": 128, "heads": "all"},
}
ABLATION: dict[str, Steps] = {
    "": {"idf": False, "entropy": False, "fusion": False},
    " + IDF": {"idf": True, "entropy": False, "fusion": False},
    " + entropy": {"idf": False, "entropy": True, "fusion": False},
    " + ReAttn": {"idf": True, "entropy": True, "fusion": False},
}

WITHOUT = {cue: f"default less {cue}" for cue in WEIGHTS}
"""The systems that leave one cue out of the default's score."""

Read = Callable[[Question], SearchReading]


class Ranking(NamedTuple):
    """One system's score for every candidate of a reading."""

    reading: SearchReading
    scores: Tensor

    def hits(self, k: int | None = None) -> list[Hit]:
        return self.reading.hits(best_first(self.scores)[:k], self.scores, {})

    def evidence(self, system: str, k: int) -> list[Hit]:
        """What `ask` would answer from, for memreattn's own presets. For the others, their top `k`."""
        return self.reading.evidence(k) if system in ("default", "fast") else self.hits(k)


@dataclass(frozen=True)
class Outcome:
    rankings: dict[str, Ranking]
    timing: dict[str, dict[str, float]]


class Group:
    """`overrides` are settings for every group, such as another model. `fast` keeps its own model and heads."""

    def __init__(self, name: str, overrides: dict[str, Any]) -> None:
        own = ("model", "heads") if name == "fast" else ()
        self.name = name
        self._shared = {key: value for key, value in overrides.items() if key not in own}
        self._keywords = self._shared | GROUPS[name]
        self.settings = Settings(**self._keywords)

    @contextmanager
    def open(self, corpus: Corpus, store: Path) -> Iterator[Read]:
        """Index the corpus, through the interface that a user would. Groups share embeddings through `store`."""
        if corpus.first_stage:
            reranker, texts = Reranker(**self._keywords), [message.content for message in corpus.messages]
            yield lambda question: reranker.read(question.text, texts, by_head=self.name == "icr")
            return
        with Memory(store, **self._keywords | {"user": corpus.id}) as memory:
            memory.add(corpus.messages)
            yield lambda question: memory.read(question.text, now=question.now, by_head=self.name == "icr")

    def run(self, read: Read, question: Question, corpus: Corpus, *, is_first: bool) -> Outcome:
        """A search that had to index or prefill is timed as cold, and is then repeated for the warm time."""
        main, timing = self._timed(read, question)
        if self.name in ("plain", "qrhead", "icr"):
            return Outcome(self._rankings(main, question.text, corpus), {})
        if is_first or main.reading.cold_pages:
            again, warm = self._timed(read, question)
            timing["first_seconds" if is_first else "cold_seconds"] = timing.pop("seconds")
            if not again.reading.cold_pages:
                timing["seconds"] = warm["seconds"]
        return Outcome(self._rankings(main, question.text, corpus), {self.name: timing})

    def _timed(self, read: Read, question: Question) -> tuple[Ranking, dict[str, float]]:
        start = time.perf_counter()
        reading, query = read(question), question.text
        is_stack = self.name == "stack"
        ranking = Ranking(
            reading, stack_scores(query, reading, pick_hardware(self.settings)) if is_stack else reading.score()[0]
        )
        ranking.hits(10)
        return ranking, {
            "seconds": time.perf_counter() - start,
            "pages": reading.n_pages,
            "cold_pages": reading.cold_pages,
        }

    def _rankings(self, main: Ranking, query: str, corpus: Corpus) -> dict[str, Ranking]:
        reading = main.reading
        match self.name:
            case "stack":
                return self._baselines(reading, query, corpus) | {"stack": main}
            case "default":
                by_word = Ranking(reading, reading.score(idf=True, entropy=True, fusion=False, match="word")[0])
                of_attention = _ablated("paged", reading) | {"paged + ReAttn by word": by_word}
                if not reading.shortlist:
                    return of_attention | {"default": main}
                unread = Ranking(reading, reading.shortlist.scores())
                return of_attention | {"attention off": unread, "default": main} | without_each_cue(reading)
            case "plain":
                return {"default without chat rules": main}
            case "qrhead":
                return _ablated("QRHead", reading)
            case "icr":
                return _ablated("ICR", reading) | _ablated("QRHead", self._profile_heads_only(reading))
        return {self.name: main}

    def _baselines(self, reading: SearchReading, query: str, corpus: Corpus) -> dict[str, Ranking]:
        assert reading.shortlist
        signals = reading.shortlist.signals
        scores = {"BM25": signals["bm25"], "dense": signals["dense"], "shortlist": reading.shortlist.scores()}
        if corpus.first_stage:  # Two more, which score whole documents.
            texts = [message.content for message in corpus.messages]
            place = {text: at for at, text in enumerate(texts)}
            document = torch.tensor([place[chunk.message.content] for chunk in reading.arrangement.chunks])
            whole = cross_encoder(pick_hardware(self.settings)).scores(query, texts)
            scores |= {"first stage": document.float(), "cross-encoder": whole[document]}
        return {name: Ranking(reading, each) for name, each in scores.items()}

    def _profile_heads_only(self, reading: SearchReading) -> SearchReading:
        assert reading.by_head is not None
        every_head = load_profile(self.settings).heads
        chosen = [every_head.index(head) for head in load_profile(Settings(**self._shared)).heads]
        return replace(
            reading, attention=reading.by_head[chosen].sum(0), background=torch.zeros_like(reading.background)
        )


def without_each_cue(reading: SearchReading) -> dict[str, Ranking]:
    return {system: Ranking(reading, reading.score(without=[cue])[0]) for cue, system in WITHOUT.items()}


def _ablated(name: str, reading: SearchReading) -> dict[str, Ranking]:
    return {name + suffix: Ranking(reading, reading.score(**steps)[0]) for suffix, steps in ABLATION.items()}
