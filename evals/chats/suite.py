"""Running the suite's queries through `Memory`, beside the stack."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evals.journal import Record
from evals.stack import stack_scores
from evals.systems import GROUPS, Ranking, without_each_cue
from memreattn import Hit, Memory
from memreattn.models import pick_hardware

DATA = Path(__file__).with_name("data")
TOP = 5

SYSTEMS: dict[str, dict[str, Any]] = {"stack": GROUPS["stack"], "without chat rules": GROUPS["plain"], "default": {}}
FOR_OTHER_LANGUAGES: dict[str, dict[str, Any]] = {
    "multilingual": {"preset": "multilingual"},
    "its embedder alone": {"preset": "multilingual", **GROUPS["stack"]},
}


def histories(folder: Path, split: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in sorted(folder.glob("*.json")):
        if (history := json.loads(path.read_bytes()))["split"] == split:
            yield path.stem, history


def run_history(
    history: dict[str, Any], queries: dict[str, Any], overrides: dict[str, Any], answers: bool
) -> Iterator[Record]:
    systems = SYSTEMS | (FOR_OTHER_LANGUAGES if history["language"] != "en" else {})
    with TemporaryDirectory() as scratch, ExitStack() as opened:
        store = Path(scratch, "store.db")
        memories = {name: opened.enter_context(Memory(store, **overrides | own)) for name, own in systems.items()}
        memories["default"].add(history["messages"])
        for id_, query in queries.items():
            results = {name: _retrieval(_top(name, memory, query), query) for name, memory in memories.items()}
            results["default"] |= _context_and_answer(memories["default"], query, answers)
            reading = memories["default"].read(query["query"], history=query.get("history"))
            results |= {name: _retrieval(each.hits(TOP), query) for name, each in without_each_cue(reading).items()}
            yield {"id": id_, "parts": ["chats"], "type": query["kind"], "question": query["query"], "systems": results}


def _top(system: str, memory: Memory, query: dict[str, Any]) -> list[Hit]:
    """The baselines have no use for the recent turns, and get the query alone."""
    if memory.settings.read_tokens != 0:
        return memory.search(query["query"], TOP, history=query.get("history"))
    reading = memory.read(query["query"])
    assert reading.shortlist
    if system == "stack":
        return Ranking(reading, stack_scores(query["query"], reading, pick_hardware(memory.settings))).hits(TOP)
    return Ranking(reading, reading.shortlist.signals["dense"]).hits(TOP)


def _retrieval(hits: list[Hit], query: dict[str, Any]) -> Record:
    """A query with two gold messages, such as a fact and its change, needs both."""
    top, gold = [hit.message_id for hit in hits], set(query["gold"])
    return {"top": top} | ({"found": gold <= set(top), "first": top[0] in gold} if gold else {})


def _context_and_answer(memory: Memory, query: dict[str, Any], answers: bool) -> Record:
    record: Record = {"empty": not memory.context(query["query"], history=query.get("history"))}
    if answers and "outdated" in query:
        text = memory.ask(query["query"], now=memory.messages(last=1)[0].time).text
        record |= {"answer": text, "gives_newer": query["answer"].casefold() in text.casefold()}
    return record
