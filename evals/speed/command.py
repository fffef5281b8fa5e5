"""`python -m evals speed`"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from evals.command import Out, Overrides, parse_overrides
from evals.journal import Journal
from evals.speed import commands, conversation, doors, growth, long_history, passages, report, writing
from evals.speed.bench import LONG_TOKENS, Bench
from evals.speed.results import Point, Row
from evals.speed.shapes import SHAPES, whole_layout
from memreattn import InputError, Settings

Measurement = Callable[[Bench], Iterator[Row | Point]]

# They run in this order. `append` changes the long history, so it follows the other searches of it.
MEASUREMENTS: dict[str, Measurement] = {
    "search": conversation.search,
    "prefill": conversation.prefill,
    "cold": long_history.cold,
    "distinct": long_history.distinct,
    "restart": long_history.restart,
    "append": long_history.append,
    "growth": growth.growth,
    "paper": passages.paper,
    "reranker": passages.reranker,
    "import": writing.importing,
    "indexing": writing.indexing,
    "storing": commands.storing,
    "answering": conversation.answering,
    "book": commands.book,
    "threads": conversation.threads,
    "servers": doors.servers,
    "adapters": doors.adapters,
    "chart": conversation.chart,
}

Data = Annotated[Path | None, Option(exists=True, help="The data. Without it, the publisher's is fetched.")]


def run_speed(
    locomo: Data = None,
    longmemeval: Data = None,
    book: Annotated[Path | None, Option(exists=True, dir_okay=False, help="A text for `search --from`.")] = None,
    only: Annotated[str, Option(help=f"Measure these anew, with commas between: {', '.join(MEASUREMENTS)}.")] = "",
    conversation: Annotated[str, Option(help="Which of LoCoMo's.")] = "conv-41",
    questions: Annotated[int, Option(min=2, help="How many of its questions the chart takes.")] = 64,
    scale: Annotated[float, Option(min=0, max=1, help="Shrinks every size and sample, for a trial.")] = 1.0,
    device: Annotated[str | None, Option(help="Such as cpu or cuda.")] = None,
    shape: Annotated[
        str | None, Option(help=f"Instead, time the whole layout on random weights: {', '.join(SHAPES)}.")
    ] = None,
    tokens: Annotated[int, Option(min=1, max=128_000, help="How many --shape reads beside QRHead.")] = LONG_TOKENS,
    overrides: Overrides = None,
    out: Out = None,
) -> None:
    """Measure time and memory beside their baselines. Without --only, a run measures what its folder lacks."""
    keywords = {"progress": False} | parse_overrides(overrides) | ({"device": device} if device else {})
    Settings(**keywords)
    measurements = MEASUREMENTS
    if shape:
        _refuse_unknown([shape], list(SHAPES), "--shape")
        measurements = {shape: partial(whole_layout, name=shape, tokens=round(tokens * scale))}
    chosen = only.replace(",", " ").split()
    _refuse_unknown(chosen, list(measurements), "--only")
    recorded = {"scale": scale, "conversation": conversation, "shape": shape, "tokens": tokens, "settings": keywords}
    journal = Journal(out or Path("runs", f"speed-{shape}" if shape else "speed"), recorded)
    done = {record["name"] for record in journal.records.values()}
    with ExitStack() as closer:
        closer.callback(_publish, journal, list(measurements))
        # Not the system's temporary folder, which may lie in memory.
        scratch = Path(closer.enter_context(TemporaryDirectory(prefix="scratch-", dir=journal.folder))).resolve()
        paths = {"locomo": locomo, "longmemeval": longmemeval, "book": book}
        bench = Bench(keywords, scale, scratch, closer, paths, conversation, questions)
        for name, measurement in measurements.items():
            if name in chosen if chosen else name not in done:
                _measure(name, measurement, bench, journal)


def _refuse_unknown(names: list[str], known: list[str], option: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"Unknown {option} {unknown[0]!r}. Choose from {', '.join(known)}.")


def _measure(name: str, measurement: Measurement, bench: Bench, journal: Journal) -> None:
    start = time.perf_counter()
    results = list(measurement(bench))
    print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    journal.add(
        {
            "id": str(len(journal.records)),
            "parts": [],
            "systems": {},
            "name": name,
            "rows": [asdict(each) for each in results if isinstance(each, Row)],
            "points": [asdict(each) for each in results if isinstance(each, Point)],
        }
    )


def _publish(journal: Journal, names: list[str]) -> None:
    """The latest of each measurement."""
    latest = {record["name"]: record for record in journal.records.values()}
    records = [latest[name] for name in names if name in latest]
    if not records:
        return
    rows = [Row(**row) for record in records for row in record["rows"]]
    points = [Point(**point) for record in records for point in record["points"]]
    if points:
        report.draw(points, journal.folder / "chart.png")
    run = journal.run
    title = f"speed, in the shape of {shape}" if (shape := run["settings"]["shape"]) else "speed"
    about = "; ".join([f"Commit {', '.join(run['commits'])}", *run["hardware"]])
    text = (
        f"# {title}\n\n{about}. Cold is with no page cached, and the hit rate is the share of pages that needed no "
        f"prefill. A target bounds the ratio, ours over the baseline.\n\n{report.markdown(rows, points)}"
    )
    (journal.folder / "report.md").write_text(text, "utf-8")
    print(f"{text}Written to {journal.folder}")
