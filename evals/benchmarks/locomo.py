"""LoCoMo (Maharana et al., ACL 2024): long conversations between two people. The unit is the turn."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evals.benchmarks.files import fetch, records
from evals.cases import Corpus, Question
from memreattn import Message

TYPES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}


def download(dataset: str) -> Path:
    return fetch(f"https://raw.githubusercontent.com/snap-research/locomo/main/data/{dataset}.json", f"{dataset}.json")


def read(path: Path, _depth: int) -> Iterator[Corpus]:
    for record in records(path):
        messages = list(_turns(record["conversation"]))
        questions = [_question(f"{record['sample_id']}/{n}", qa, messages) for n, qa in enumerate(record["qa"])]
        yield Corpus(record["sample_id"], messages, questions)


def _turns(conversation: dict[str, Any]) -> Iterator[Message]:
    for session, turns in conversation.items():
        if re.fullmatch(r"session_\d+", session):
            time = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for turn in turns:
                photo = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                yield Message(
                    "user",
                    turn["text"] + photo,
                    turn["speaker"],
                    turn["dia_id"],
                    time,
                    {"turn": turn["dia_id"]},
                    session,
                )


def _question(id_: str, qa: dict[str, Any], messages: list[Message]) -> Question:
    kind = TYPES[qa["category"]]
    # One evidence string may hold several ids, and a few name no turn.
    cited = {
        f"D{int(session)}:{int(turn)}" for session, turn in re.findall(r"D:?(\d+):(\d+)", " ".join(qa["evidence"]))
    }
    gold = dict.fromkeys(sorted(cited & {message.id for message in messages}), 1)
    unanswerable = kind == "adversarial"
    answer = "" if unanswerable else str(qa["answer"])
    return Question(
        id_,
        qa["question"],
        kind,
        {"turn": gold} if gold and not unanswerable else {},
        answer,
        unanswerable,
        messages[-1].time,
    )
