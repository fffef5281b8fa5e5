"""`python -m evals chats`"""

from pathlib import Path
from typing import Annotated, Literal

from tqdm import tqdm
from typer import Argument, Option

from evals.chats.suite import DATA, TOP, histories, run_history
from evals.command import Out, Overrides, describe, parse_overrides
from evals.journal import Journal, Record
from evals.systems import WITHOUT
from evals.tables import Figures, difference, figures, systems_of, table
from memreattn import InputError, Settings


def run_chats(
    path: Annotated[Path, Argument(exists=True, show_default=False, help="A folder of histories.")] = DATA,
    split: Annotated[Literal["report", "tune"], Option(help="Tune on the one, and report the other.")] = "report",
    answers: Annotated[bool, Option("--answers", help="Also ask about the facts that changed.")] = False,
    limit: Annotated[int | None, Option(min=1, help="Queries for each history.")] = None,
    overrides: Overrides = None,
    out: Out = None,
) -> None:
    """Run the suite of real chats."""
    keywords = parse_overrides(overrides)
    settings = Settings(**keywords)
    recorded = {
        "data": path.resolve(),
        "split": split,
        "default": describe(settings),
        "answerer": answers and settings.answerer,
    }
    journal = Journal(out or Path("runs", f"chats-{split}"), recorded)
    for name, history in histories(path, split):
        queries = {f"{name}/{number}": query for number, query in enumerate(history["queries"][:limit])}
        if waiting := {id_: query for id_, query in queries.items() if id_ not in journal.records}:
            for record in tqdm(run_history(history, waiting, keywords, answers), name, len(waiting)):
                journal.add(record)
    if not journal.records:
        raise InputError(f"{path} holds no history of the split {split!r}.")
    facts = [f"the reader is {settings.model}", *[f"the answerer is {settings.answerer}"] * answers]
    journal.publish(f"chats, {split} split", facts, _tables(list(journal.records.values())))


def _tables(records: list[Record]) -> str:
    systems = [name for name in systems_of(records) if name not in WITHOUT.values()]
    kinds = {kind: [r for r in records if r["type"] == kind] for kind in dict.fromkeys(r["type"] for r in records)}
    found = [
        [
            kind,
            *(_count(figures(group, system, "found")) for system in systems),
            difference(*_ours_and_the_stacks(group)),
        ]
        for kind, group in (kinds | {"all": records}).items()
        if figures(group, "default", "found")
    ]
    ours = [
        [kind, *(_count(figures(group, "default", key)) for key in ("first", "empty", "gives_newer"))]
        for kind, group in kinds.items()
    ]
    cues = [[cue, _count(figures(records, system, "found"))] for cue, system in WITHOUT.items()]
    return (
        table(f"All the evidence is in the top {TOP}", ["kind", *systems, "default less the stack"], found)
        + table("With the default", ["kind", "evidence first", "context empty", "answer has the newer fact"], ours)
        + table("Without each cue, on the same pages", ["cue", "all kinds"], cues)
    )


def _ours_and_the_stacks(records: list[Record]) -> tuple[Figures, Figures]:
    return figures(records, "default", "found"), figures(records, "stack", "found")


def _count(outcomes: Figures) -> str:
    return f"{sum(outcomes.values()):.0f}/{len(outcomes)}" if outcomes else ""
