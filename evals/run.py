"""Running the systems over a benchmark, question by question."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from evals.answering import Answering
from evals.cases import Benchmark, Corpus, Question
from evals.journal import Journal, Record
from evals.metrics import concentration, retrieval_metrics
from evals.systems import Group, Ranking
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


class Run:
    def __init__(
        self, benchmark: Benchmark, groups: Sequence[Group], answering: Answering | None, answer_from: Sequence[str]
    ) -> None:
        self._benchmark, self._groups, self._answering, self._answer_from = benchmark, groups, answering, answer_from
        self._parts = [group.name for group in groups] + [f"answers from {name}" for name in answer_from]

    def over(self, corpora: Iterable[Corpus], journal: Journal) -> None:
        """Add what the journal lacks. Systems take turns on each question, so that their timings compare."""
        with tqdm(desc=self._benchmark.name, unit=" questions") as bar:
            for corpus in corpora:
                waiting = [q for q in corpus.questions if not all(journal.has(q.id, part) for part in self._parts)]
                bar.update(len(corpus.questions) - len(waiting))
                for record in self._records(corpus, waiting, journal) if waiting else ():
                    journal.add(record)
                    bar.update()

    def _records(self, corpus: Corpus, questions: list[Question], journal: Journal) -> Iterator[Record]:
        with TemporaryDirectory() as scratch, ExitStack() as opened:
            reads = [opened.enter_context(group.open(corpus, Path(scratch, "store.db"))) for group in self._groups]
            for question in questions:
                rankings: dict[str, Ranking] = {}
                timing: dict[str, dict[str, float]] = {}
                for group, read in zip(self._groups, reads, strict=True):
                    outcome = group.run(read, question.text, corpus, is_first=question is questions[0])
                    rankings |= outcome.rankings
                    timing |= outcome.timing
                systems = {
                    name: self._retrieval(ranking, question, corpus) | timing.get(name, {})
                    for name, ranking in rankings.items()
                }
                for name, result in self._answers(question, rankings, journal).items():
                    systems[name] = systems.get(name, {}) | result
                yield {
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

    def _answers(self, question: Question, rankings: dict[str, Ranking], journal: Journal) -> dict[str, Record]:
        if not self._answering or question.answer is None:
            return {}
        results = {
            name: self._answering.answer(name, question, rankings)
            for name in self._answer_from
            if not journal.has(question.id, f"answers from {name}")
        }
        if self._benchmark.name == "longmemeval" and not question.unanswerable:
            # How far the judge can be trusted: it should pass the first of these and fail the second.
            results[JUDGE_ON_REFERENCE] = {"judge_check": self._answering.score(question, question.answer)}
            others = (record["reference"] for record in reversed(journal.records.values()))
            if other := next((answer for answer in others if answer and answer != question.answer), None):
                results[JUDGE_ON_SHUFFLED] = {"judge_check": self._answering.score(question, other)}
        return {name: result for name, result in results.items() if result}


def _shared_words(question: Question, corpus: Corpus) -> int | None:
    """How many of the question's distinct words, less stop words, occur in its evidence."""
    for kind, gold in question.gold.items():
        evidence = " ".join(message.content for message in corpus.messages if message.metadata[kind] in gold)
        return len({*terms(question.text)} & {*terms(evidence)})
    return None
