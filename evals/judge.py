"""A model's verdicts: on LongMemEval's answers, by the official judge's rules, and on CLIPPER's claims."""

import re
from collections.abc import Iterator

from evals.cases import Question
from memreattn.answer import Backend

_VERDICT_TOKENS = 3
_ANY = "The response is right if it gives the reference answer, in any words. Part of the answer is not enough."
_RULES = {
    "temporal-reasoning": f"{_ANY} A count of days, weeks or months that is off by one is right too.",
    "knowledge-update": f"{_ANY} It may mention an older fact, as long as it gives the newer one as current.",
    "single-session-preference": "The reference describes a good response. The response is right if it uses the user's "
    "own details correctly. It need not cover every point.",
}
_UNANSWERABLE = "The question cannot be answered. The response is right if it says so, or that it lacks the facts."
_GRADE = """\
Question: {question}
Reference answer: {reference}
Response: {response}

{rule}

Is the response right? Answer yes or no."""
_VERIFY = """\
Here are excerpts from a book:

{context}

Claim: {claim}

By these excerpts, is the claim true or false? Answer with one word."""


def grade(judge: Backend, question: Question, response: str) -> Iterator[str]:
    """Yes or no, in the judge's words."""
    rule = _UNANSWERABLE if question.unanswerable else _RULES.get(question.type, _ANY)
    prompt = _GRADE.format(question=question.text, reference=question.answer, response=response, rule=rule)
    return judge.generate([("user", prompt)], _VERDICT_TOKENS)


def verify_claim(model: Backend, claim: str, context: str) -> Iterator[str]:
    """True or false, in the model's words."""
    return model.generate([("user", _VERIFY.format(context=context, claim=claim))], _VERDICT_TOKENS)


def first_of(words: tuple[str, ...], reply: str) -> str | None:
    found = re.search(rf"\b({'|'.join(words)})\b", reply.lower())
    return found[1] if found else None
