"""Answering from each system's evidence, and scoring the answers."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

from evals.cases import Benchmark, Question
from evals.judge import first_of, grade, verify_claim
from evals.metrics import list_f1, token_f1
from evals.systems import Ranking
from memreattn import Context, InputError, Settings
from memreattn.answer import Answerer, declines, open_backend
from memreattn.answer.packing import write_out

GOLD, FULL = "gold evidence", "full context"
_QUESTIONS_AT_ONCE, _REQUESTS_AT_ONCE = 32, 8


class Answering:
    """Every system gets the same answerer, prompt and budget."""

    def __init__(
        self, benchmark: Benchmark, settings: Settings, judge: Settings, k: int, max_tokens: int, full_tokens: int
    ) -> None:
        self._benchmark, self._k, self._max_tokens, self._full_tokens = benchmark, k, max_tokens, full_tokens
        self._answerer, self._model, self._judge = Answerer(settings), open_backend(settings), open_backend(judge)
        self._settings, self._judging = settings, judge
        # transformers gains nothing from a batch, and a kill would lose all of it.
        self.batch_size = _QUESTIONS_AT_ONCE if settings.answerer_url or settings.answerer_engine == "vllm" else 1

    def answers(self, asked: Sequence[tuple[Question, Context]]) -> list[dict[str, Any]]:
        """All are written in one batch, and then judged in another."""
        texts = _read_all([self._reply(question, context) for question, context in asked], self._settings)
        scores = self.scores([(question, text) for (question, _), text in zip(asked, texts, strict=True)])
        return [
            {"answer": text, "answer_score": score, "tokens": context.tokens, "declined": declines(text)}
            for (_, context), text, score in zip(asked, texts, scores, strict=True)
        ]

    def scores(self, answered: Sequence[tuple[Question, str]]) -> list[float]:
        if self._benchmark.name != "longmemeval":
            return [self._score_by_rule(question, text) for question, text in answered]
        verdicts = _read_all([grade(self._judge, question, text) for question, text in answered], self._judging)
        return [float(first_of(("yes", "no"), verdict) == "yes") for verdict in verdicts]

    def context(self, system: str, question: Question, rankings: dict[str, Ranking]) -> Context | None:
        """None where the system does not apply: a history that does not fit, or no gold evidence."""
        if system in rankings:
            return self._answerer.pack(rankings[system].evidence(system, self._k), self._max_tokens)
        hits = rankings.get("shortlist", next(iter(rankings.values()))).hits()
        if system == GOLD:
            # Gold chapters overrun any budget, so gold chunks are taken in the shortlist's order.
            unit, gold = next(iter(question.gold.items()), ("", {}))
            found = [hit for hit in hits if hit.metadata.get(unit) in gold]
            return self._answerer.pack(found[: self._k], self._max_tokens) if found else None
        if system == FULL:
            text = write_out(hits := sorted(hits, key=lambda hit: hit.position))
            return Context(text, hits, tokens) if (tokens := self._model.count(text)) <= self._full_tokens else None
        raise InputError(f"Cannot answer from {system!r}. This run has: {', '.join([*rankings, GOLD, FULL])}.")

    def _reply(self, question: Question, context: Context) -> Iterator[str]:
        if self._benchmark.name == "clipper":
            return verify_claim(self._model, question.text, context.text)
        return self._answerer.answer(question.text, context, question.now or datetime.now())

    def _score_by_rule(self, question: Question, text: str) -> float:
        reference = question.answer or ""
        if self._benchmark.name == "clipper":
            return float(first_of(("true", "false"), text) == reference)
        if question.unanswerable:
            return float(declines(text))
        if question.type == "multi-hop":
            return list_f1(text, reference)
        return token_f1(text, reference.partition(";")[0] if question.type == "open-domain" else reference)


def _read_all(replies: list[Iterator[str]], settings: Settings) -> list[str]:
    """vLLM in this process already has every request. A server gets each only once its reply is read."""
    if not settings.answerer_url:
        return ["".join(reply).strip() for reply in replies]
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return [text.strip() for text in pool.map("".join, replies)]
