"""LongMemEval (Wu et al., ICLR 2025): a long chat history for each question. The main unit is the round."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evals.benchmarks import qrhead
from evals.benchmarks.files import fetch, records
from evals.cases import Corpus, Question
from memreattn import Message

_PUBLISHER = "https://huggingface.co/datasets/xiaowu0162/longmemeval-cleaned/resolve/main"


def download(dataset: str) -> Path:
    name = f"longmemeval_{dataset}_cleaned.json"
    return fetch(f"{_PUBLISHER}/{name}", name)


def read(path: Path, _depth: int) -> Iterator[Corpus]:
    for record in records(path):
        yield _from_qrhead(record) if qrhead.is_qrhead(record) else _from_official(record)


def _from_official(record: dict[str, Any]) -> Corpus:
    messages: list[Message] = []
    gold: dict[str, dict[str, int]] = {}
    haystack = zip(record["haystack_session_ids"], record["haystack_dates"], record["haystack_sessions"], strict=True)
    for number, (session, day, turns) in enumerate(haystack):
        # Ids come from positions: session ids repeat, and those with evidence begin with "answer".
        round_ = 0
        for place, turn in enumerate(turns):
            round_ += turn["role"] == "user"
            units = {"round": f"{number}/{round_}", "turn": f"{number}/{place}", "session": session}
            messages.append(Message(turn["role"], turn["content"], None, units["turn"], _time(day), units, str(number)))
            for kind, unit in units.items() if turn.get("has_answer") else ():
                gold.setdefault(kind, {})[unit] = 1
    id_, unanswerable = record["question_id"], record["question_id"].endswith("_abs")
    question = Question(
        id_,
        record["question"],
        record["question_type"],
        {} if unanswerable else gold,
        str(record["answer"]),
        unanswerable,
        _time(record["question_date"]),
    )
    return Corpus(id_, messages, [question])


def _from_qrhead(record: dict[str, Any]) -> Corpus:
    unanswerable = str(record["idx"]).endswith("_abs")
    details: dict[str, Any] = {"gold": {}} if unanswerable else {}
    answer = str(record["answer"]) if "answer" in record else None
    kind = record.get("question_type", "all")
    return qrhead.corpus(record, "round", type=kind, answer=answer, unanswerable=unanswerable, **details)


def _time(text: str) -> datetime:
    day, _weekday, hour = text.split()
    return datetime.strptime(f"{day} {hour}", "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
