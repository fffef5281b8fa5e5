"""Answering from each system's evidence, and scoring the answers."""

from datetime import datetime
from typing import Any

from evals.cases import Benchmark, Question
from evals.judge import first_of, is_judged_right, verify_claim
from evals.metrics import list_f1, token_f1
from evals.systems import Ranking
from memreattn import Context, InputError, Settings
from memreattn.answer import Answerer, declines, open_backend
from memreattn.answer.packing import write_out

GOLD, FULL = "gold evidence", "full context"


class Answering:
    """Every system gets the same answerer, prompt and budget."""

    def __init__(
        self, benchmark: Benchmark, settings: Settings, judge: Settings, k: int, max_tokens: int, full_tokens: int
    ) -> None:
        self._benchmark, self._k, self._max_tokens, self._full_tokens = benchmark, k, max_tokens, full_tokens
        self._answerer, self._model, self._judge = Answerer(settings), open_backend(settings), open_backend(judge)

    def answer(self, system: str, question: Question, rankings: dict[str, Ranking]) -> dict[str, Any]:
        """Empty where the system does not apply: a history that does not fit, or no gold evidence."""
        if (context := self._context(system, question, rankings)) is None:
            return {}
        if self._benchmark.name == "clipper":
            text = verify_claim(self._model, question.text, context.text)
        else:
            text = "".join(self._answerer.answer(question.text, context, question.now or datetime.now())).strip()
        return {
            "answer": text,
            "answer_score": self.score(question, text),
            "tokens": context.tokens,
            "declined": declines(text),
        }

    def score(self, question: Question, text: str) -> float:
        reference = question.answer or ""
        if self._benchmark.name == "clipper":
            return float(first_of(("true", "false"), text) == reference)
        if self._benchmark.name == "longmemeval":
            return float(is_judged_right(self._judge, question, text))
        if question.unanswerable:
            return float(declines(text))
        if question.type == "multi-hop":
            return list_f1(text, reference)
        return token_f1(text, reference.partition(";")[0] if question.type == "open-domain" else reference)

    def _context(self, system: str, question: Question, rankings: dict[str, Ranking]) -> Context | None:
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
