"""The command that runs one of the four published benchmarks."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from evals.answering import FULL, GOLD, Answering
from evals.benchmarks import BENCHMARKS
from evals.chart import draw_chart
from evals.journal import Journal
from evals.report import Report
from evals.run import Run, sample
from evals.systems import GROUPS, Group
from memreattn import InputError, Settings

Overrides = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="A memreattn setting. Repeatable.")]
Out = Annotated[Path | None, Option(help="The run's folder. By default, runs/BENCHMARK. A run in it is resumed.")]


def run_benchmark(
    context: Context,
    path: Annotated[
        Path | None, Argument(exists=True, help="The data. Without it, the publisher's is fetched.")
    ] = None,
    dataset: Annotated[str | None, Option(help="Which to fetch: LongMemEval's s or m, or a BEIR name.")] = None,
    systems: Annotated[str, Option(help=f"Groups, with commas between: {', '.join(GROUPS)}.")] = "stack,default,fast",
    model: Annotated[str | None, Option(help="The model that reads, for every group but fast.")] = None,
    overrides: Overrides = None,
    only: Annotated[str, Option(help="Ids of conversations, books or questions, with commas between.")] = "",
    every: Annotated[int, Option(min=1, help="Take every Nth question (for CLIPPER, pair).")] = 1,
    limit: Annotated[int | None, Option(min=1, help="Stop after this many.")] = None,
    depth: Annotated[int, Option(min=1, help="BEIR: how many of BM25's documents to re-rank.")] = 200,
    answers: Annotated[str, Option(help=f"Systems to answer from, with commas; also {GOLD!r} and {FULL!r}.")] = "",
    k: Annotated[int, Option("-k", min=1, help="Hits offered to the answerer.")] = 10,
    max_tokens: Annotated[int, Option(min=1, help="Their budget.")] = 1000,
    full_tokens: Annotated[int, Option(help="The longest history that the answerer takes whole.")] = 7000,
    judge: Annotated[str | None, Option(help="LongMemEval's judge. By default, the answerer.")] = None,
    judge_url: Annotated[str | None, Option(help="An OpenAI-style server that serves the judge.")] = None,
    out: Out = None,
) -> None:
    benchmark = BENCHMARKS[str(context.info_name)]
    keywords = parse_overrides(overrides) | ({"model": model} if model else {})
    if unknown := [name for name in _listed(systems) if name not in GROUPS] or not _listed(systems):
        raise InputError(f"Unknown systems {unknown or systems!r}. Choose from {', '.join(GROUPS)}.")
    groups = [Group(name, keywords) for name in GROUPS if name in _listed(systems)]
    settings = judging = Settings(**keywords)
    if judge or judge_url:
        # The answerer's key goes to no other server.
        key = {} if judge_url == keywords.get("answerer_url") else {"answerer_api_key": None}
        judging = Settings(**keywords | key | {"answerer": judge, "answerer_url": judge_url})
    answering = Answering(benchmark, settings, judging, k, max_tokens, full_tokens) if answers else None
    path = path or benchmark.download(dataset or benchmark.default_dataset)

    recorded: dict[str, Any] = {"benchmark": benchmark.name, "data": path.resolve(), "depth": depth}
    recorded |= {group.name: describe(group.settings) for group in groups}
    if answers:
        recorded |= {"answerer": settings.answerer, "k": k, "max_tokens": max_tokens, "full_tokens": full_tokens}
        recorded |= {"judge": judging.answerer} if benchmark.name == "longmemeval" else {}
    journal = Journal(out or Path("runs", benchmark.name), recorded)
    corpora = sample(benchmark.read(path, depth), _listed(only), every, limit, bool(answers))
    try:
        Run(benchmark, groups, answering, _listed(answers)).over(corpora, journal)
    except KeyError as error:
        raise InputError(f"{path} is not in a format of {benchmark.name}: a record lacks {error}.") from error
    if not journal.records:
        raise InputError(f"No question in {path} can be scored. Check --only; without gold evidence, use --answers.")
    _write(Report(benchmark, list(journal.records.values())), journal)


def parse_overrides(pairs: list[str] | None) -> dict[str, Any]:
    """Settings parse their own text, but for lists, which are JSON."""
    split = (pair.partition("=") for pair in pairs or [])
    return {name: json.loads(value) if value.startswith("[") else value for name, _, value in split}


def describe(settings: Settings) -> dict[str, Any]:
    """The settings that a search's results depend on."""
    others = {"store", "user", "progress", "cache_bytes", *(name for name in Settings.model_fields if "answer" in name)}
    return settings.model_dump(mode="json", exclude=others)


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _write(report: Report, journal: Journal) -> None:
    run = journal.run["settings"]
    facts = [f"{name} reads with {run[name]['model']}" for name in GROUPS if name in run and name != "stack"]
    facts += [f"the {role} is {run[role]}" for role in ("answerer", "judge") if role in run]
    journal.publish(report.benchmark.name, facts, report.markdown())
    draw_chart(report, journal.folder / "chart.png")
    for system, lines in report.hypotheses():
        name = re.sub(r"\W+", "-", system)
        (journal.folder / f"hypotheses-{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
