"""The files published with QRHead, in which each question brings its own paragraphs."""

from dataclasses import replace
from typing import Any

from evals.cases import Corpus, Question
from memreattn.heads.examples import QRHeadCase


def is_qrhead(record: dict[str, Any]) -> bool:
    return "paragraphs" in record


def corpus(record: dict[str, Any], unit: str, **details: Any) -> Corpus:
    """`details` are the question's fields that only its benchmark knows."""
    paragraphs, [(text, gold)] = QRHeadCase.model_validate(record).example()
    question = Question(str(record["idx"]), text, "all", {unit: dict.fromkeys(gold, 1)} if gold else {})
    question = replace(question, **details)
    return Corpus(question.id, [replace(each, metadata={unit: each.id}) for each in paragraphs], [question])
