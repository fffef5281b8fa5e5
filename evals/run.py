"""Running the systems over a benchmark, question by question."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Never

from tqdm import tqdm

from evals.answering import Answering
from evals.cases import Benchmark, Corpus, Question
from evals.journal import Journal, Record
from evals.metrics import concentration, retrieval_metrics
from evals.systems import Group, Ranking
from memreattn import Context
from memreattn.index.terms import terms
from memreattn.scoring import best_first

JUDGE_ON_REFERENCE, JUDGE_ON_SHUFFLED = "the reference answer", "another question's answer"


def sample(
    corpora: Iterable[Corpus], only: Sequence[str], every: int, limit: int | None, answers: bool
) -> Iterator[Corpus]:
    """Every `every`th question or pair that can be scored, up to `limit`. It reads no further than it must."""
    numbers: dict[str, int] = {}
    counter, end = count(), float("inf") if limit is None else limit * every
    for corpus in corpora:
        if only and corpus.id not in only:
            continue
        kept: list[Question] = []
        for question in corpus.questions:
            if question.gold or (answers and question.answer is not None):
                if (key := question.pair or question.id) not in numbers:
                    numbers[key] = next(counter)
                if numbers[key] >= end:
                    yield from [replace(corpus, questions=kept)] if kept else []
                    return
                if numbers[key] % every == 0:
                    kept.append(question)
        if kept:
            yield replace(corpus, questions=kept)


class _Retrieved(NamedTuple):
    """A question that waits for its batch of answers."""

    question: Question
    record: Record
    contexts: dict[str, Context]
    """What each system gives the answerer."""


class Run:
    def __init__(
        self, benchmark: Benchmark, groups: Sequence[Group], answering: Answering | None, answer_from: Sequence[str]
    ) -> None:
        self._benchmark, self._groups, self._answering, self._answer_from = benchmark, groups, answering, answer_from
        self._parts = [group.name for group in groups] + [f"answers from {name}" for name in answer_from]

    def over(self, corpora: Iterable[Corpus], journal: Journal) -> None:
        """Add what the journal lacks. Systems take turns on each question, so that their timings compare."""
        with tqdm(desc=self._benchmark.name, unit=" questions") as bar:
            retrieved = (
                each for corpus in self._unfinished(corpora, journal, bar) for each in self._retrieve(corpus, journal)
            )
            while batch := list(islice(retrieved, self._answering.batch_size if self._answering else 1)):
                if self._answering:
                    _add_answers(batch, self._answering)
                    if self._benchmark.name == "longmemeval":
                        _add_judge_checks(batch, self._answering, journal)
                for each in batch:
                    journal.add(each.record)
                bar.update(len(batch))

    def _unfinished(self, corpora: Iterable[Corpus], journal: Journal, bar: "tqdm[Never]") -> Iterator[Corpus]:
        for corpus in corpora:
            waiting = [q for q in corpus.questions if not all(journal.has(q.id, part) for part in self._parts)]
            bar.update(len(corpus.questions) - len(waiting))
            if waiting:
                yield replace(corpus, questions=waiting)

    def _retrieve(self, corpus: Corpus, journal: Journal) -> Iterator[_Retrieved]:
        questions = corpus.questions
        with TemporaryDirectory() as scratch, ExitStack() as opened:
            reads = [opened.enter_context(group.open(corpus, Path(scratch, "store.db"))) for group in self._groups]
            for question in questions:
                rankings: dict[str, Ranking] = {}
                timing: dict[str, dict[str, float]] = {}
                for group, read in zip(self._groups, reads, strict=True):
                    outcome = group.run(read, question, corpus, is_first=question is questions[0])
                    rankings |= outcome.rankings
                    timing |= outcome.timing
                systems = {
                    name: self._retrieval(ranking, question, corpus) | timing.get(name, {})
                    for name, ranking in rankings.items()
                }
                record = {
                    "id": question.id,
                    "parts": self._parts,
                    "pair": question.pair,
                    "type": question.type,
                    "question": question.text,
                    "reference": question.answer,
                    "unanswerable": question.unanswerable,
                    "gold": question.gold,
                    "shared_words": _shared_words(question, corpus),
                    "systems": systems,
                }
                yield _Retrieved(question, record, self._contexts(question, rankings, journal))

    def _retrieval(self, ranking: Ranking, question: Question, corpus: Corpus) -> Record:
        """A larger unit ranks by its best chunk."""
        reading, scores = ranking
        chunks = reading.arrangement.at(reading.candidates[best_first(scores)])
        # A Reranker knows its documents by their text alone.
        by_text = {message.content: message.metadata for message in corpus.messages} if corpus.first_stage else {}
        units = [by_text.get(chunk.message.content, chunk.message.metadata) for chunk in chunks]
        record: Record = {"units": {}}
        for kind, gold in question.gold.items():
            ranked = list(dict.fromkeys(unit[kind] for unit in units))[: max(self._benchmark.cutoffs)]
            record["units"][kind] = {"top": ranked} | retrieval_metrics(ranked, gold, self._benchmark.cutoffs)
        if reading.settings.chat_rules:
            record["found_nothing"] = reading.relevance < reading.settings.min_relevance
        if reading.n_chunks:
            record["concentration"] = concentration(scores[reading.read].tolist())
        return record

    def _contexts(self, question: Question, rankings: dict[str, Ranking], journal: Journal) -> dict[str, Context]:
        if not self._answering or question.answer is None:
            return {}
        waiting = [name for name in self._answer_from if not journal.has(question.id, f"answers from {name}")]
        contexts = {name: self._answering.context(name, question, rankings) for name in waiting}
        return {name: context for name, context in contexts.items() if context is not None}


def _add_answers(batch: list[_Retrieved], answering: Answering) -> None:
    asked = [(each, system) for each in batch for system in each.contexts]
    answers = answering.answers([(each.question, each.contexts[system]) for each, system in asked])
    for (each, system), answer in zip(asked, answers, strict=True):
        each.record["systems"].setdefault(system, {}).update(answer)


def _add_judge_checks(batch: list[_Retrieved], answering: Answering, journal: Journal) -> None:
    """How far the judge can be trusted: it should pass a question's own reference answer, and fail another's."""
    earlier = [record["reference"] for record in journal.records.values()]
    checks = []
    for each in batch:
        reference = each.question.answer
        if reference is not None and not each.question.unanswerable:
            checks.append((each, JUDGE_ON_REFERENCE, reference))
            if other := next((answer for answer in reversed(earlier) if answer and answer != reference), None):
                checks.append((each, JUDGE_ON_SHUFFLED, other))
        earlier.append(reference)
    scores = answering.scores([(each.question, text) for each, _, text in checks])
    for (each, name, _), score in zip(checks, scores, strict=True):
        each.record["systems"][name] = {"judge_check": score}


def _shared_words(question: Question, corpus: Corpus) -> int | None:
    """How many of the question's distinct words, less stop words, occur in its evidence."""
    for kind, gold in question.gold.items():
        evidence = " ".join(message.content for message in corpus.messages if message.metadata[kind] in gold)
        return len({*terms(question.text)} & {*terms(evidence)})
    return None
