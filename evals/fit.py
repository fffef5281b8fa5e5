"""`python -m evals fit`: the weights in `memreattn/scoring/fusion.py`, from tuning questions alone."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm
from typer import Option

from evals.benchmarks import BENCHMARKS
from evals.cases import Corpus
from evals.chats.suite import DATA, histories
from evals.command import Overrides, parse_overrides
from evals.run import sample
from memreattn import Memory
from memreattn.retrieval import SearchReading
from memreattn.scoring.fusion import WEIGHTS

TUNING_CONVERSATIONS = ("conv-26", "conv-30")
_PULL = 0.003
# Set by hand. Few tuning questions have these cues, or speak against them. Left free, `bm25` turns negative.
_FIXED = ("bm25", "identifier", "own_words", "period", "spelling", "update")

Data = Annotated[Path, Option(exists=True, help="The data.")]


class Example(NamedTuple):
    cues: Tensor
    """`[chunks, cues]`, in the order of `WEIGHTS`."""
    gold: Tensor
    """`[pieces of evidence, chunks]`: which chunks are part of each."""


def run_fit(locomo: Data, longmemeval: Data, overrides: Overrides = None) -> None:
    """Fit the cues' weights on two LoCoMo conversations, every third LongMemEval question and the tuning chats."""
    settings = parse_overrides(overrides)
    sources = [
        _of_corpora(sample(BENCHMARKS["locomo"].read(locomo, 0), TUNING_CONVERSATIONS, 1, None, False), settings),
        _of_corpora(sample(BENCHMARKS["longmemeval"].read(longmemeval, 0), (), 3, None, False), settings),
        _of_chats(settings),
    ]
    shortlist, fused = zip(*(examples(*each) for source in sources for each in tqdm(source)), strict=True)
    for name, *weights in zip(WEIGHTS, fit(shortlist, "shortlist"), fit(fused, "fused"), strict=True):
        print(f'    "{name}": Weight({weights[0]:.2f}, {weights[1]:.2f}),')


def examples(reading: SearchReading, gold: Tensor) -> tuple[Example, Example]:
    """What the shortlist chooses among, and what was read."""
    assert reading.shortlist
    absent, kept = torch.zeros(len(reading.candidates)), ~reading.shortlist.is_set_aside
    before, after = (
        torch.stack([cues.get(name, absent) for name in WEIGHTS], 1)
        for cues in (reading.shortlist.cues, reading.cues())
    )
    return Example(before[kept], gold[:, kept]), Example(after[reading.read], gold[:, reading.read])


def fit(given: Sequence[Example], stage: str) -> list[float]:
    """Makes each piece of evidence likeliest, under a softmax over it and the chunks that are no evidence.

    A slight pull towards 0 steadies the cues that few questions have.
    """
    usable = [Example(cues, gold[gold.any(1)]) for cues, gold in given if gold.any()]
    current = torch.tensor([getattr(weight, stage) for weight in WEIGHTS.values()])
    is_fixed = torch.tensor([name in _FIXED for name in WEIGHTS])
    free = torch.zeros(len(WEIGHTS), requires_grad=True)
    optimiser = torch.optim.LBFGS([free], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        weights = torch.where(is_fixed, current, free)
        value = torch.stack([_surprise(each, weights) for each in usable]).mean() + _PULL * free.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return torch.where(is_fixed, current, free).tolist()


def _surprise(example: Example, weights: Tensor) -> Tensor:
    scores = example.cues @ weights
    evidence = scores.where(example.gold, -torch.inf).logsumexp(1)
    return (evidence.logaddexp(scores[~example.gold.any(0)].logsumexp(0)) - evidence).mean()


def _of_corpora(corpora: Iterable[Corpus], settings: dict[str, Any]) -> Iterator[tuple[SearchReading, Tensor]]:
    for corpus in corpora:
        with TemporaryDirectory() as scratch, Memory(Path(scratch, "store.db"), **settings) as memory:
            memory.add(corpus.messages)
            for question in corpus.questions:
                reading = memory.read(question.text, now=question.now)
                yield reading, _gold(reading, question.gold["turn"])


def _of_chats(settings: dict[str, Any]) -> Iterator[tuple[SearchReading, Tensor]]:
    for _, history in histories(DATA, "tune"):
        if history["language"] == "en":
            with Memory(":memory:", **settings) as memory:
                memory.add(history["messages"])
                for query in filter(lambda query: query["gold"], history["queries"]):
                    reading = memory.read(query["query"], history=query.get("history"))
                    yield reading, _gold(reading, query["gold"])


def _gold(reading: SearchReading, ids: Iterable[str]) -> Tensor:
    held = [chunk.message.id for chunk in reading.arrangement.at(reading.candidates)]
    return torch.tensor([[id_ == each for each in held] for id_ in ids])
