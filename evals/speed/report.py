"""The table, and the chart of recall against latency."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from evals.speed.meters import K
from evals.speed.results import Point, Row
from evals.tables import table

_COLOURS = {"the stack": "#d95f02", "shortlist alone": "#737373", "default": "#08519c", "fast": "#1b9e77"}


def markdown(rows: Sequence[Row], points: Sequence[Point]) -> str:
    notes = list(dict.fromkeys(row.note for row in rows if row.note))
    times = [
        [
            row.work + (f" ({notes.index(row.note) + 1})" if row.note else ""),
            _amount(row.ours, row.unit),
            _amount(row.cold),
            _share(row.hit_rate),
            row.baseline_is and f"{_amount(row.baseline, row.unit)}: {row.baseline_is}",
            "" if row.ratio is None else f"{row.ratio:.3g}",
            _target(row),
        ]
        for row in rows
    ]
    recalls = [
        [
            p.system,
            p.read_tokens or "",
            f"{p.recall:.3f}",
            p.questions,
            _amount(p.warm),
            _amount(p.cold),
            _share(p.hit_rate),
        ]
        for p in points
    ]
    return (
        table("Times", ["work", "ours", "cold", "hit rate", "baseline", "ratio", "target"], times)
        + "".join(f"{number}. {note}\n" for number, note in enumerate(notes, start=1))
        + "\n" * bool(notes)
        + table("Recall on LoCoMo", ["system", "`read_tokens`", f"R@{K}", "n", "warm", "cold", "hit rate"], recalls)
    )


def draw(points: Sequence[Point], path: Path) -> None:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for system, group in groupby(points, key=lambda point: point.system):
        own, colour = list(group), _COLOURS[system]
        recalls, has_pages = [point.recall for point in own], own[0].cold is not None
        label = f"{system}, warm" if has_pages else system
        axes.plot([point.warm for point in own], recalls, "o-" if has_pages else "s", color=colour, label=label)
        if has_pages:
            cold = [point.cold or 0 for point in own]
            axes.plot(cold, recalls, "o:", color=colour, markerfacecolor="white", label=f"{system}, no page cached")
        for point in own:
            if point.read_tokens:
                label, place = f"{point.read_tokens:,}", (point.warm, point.recall)
                axes.annotate(label, place, xytext=(5, -9), textcoords="offset points", color=colour, size=7)
    axes.set(
        title=f"LoCoMo, {points[0].questions} questions. Small figures are read_tokens below the default",
        xlabel="median seconds for a search",
        ylabel=f"R@{K}",
        xscale="log",
    )
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.grid(alpha=0.3)
    axes.margins(0.08)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)


def _amount(value: float | None, unit: str = "s") -> str:
    if value is None:
        return ""
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def _target(row: Row) -> str:
    if row.is_met is None:
        return ""
    bound = f"≤ {row.at_most:.2g}" if row.at_most is not None else f"≥ {row.at_least:.2g}"
    return f"{bound}: {'met' if row.is_met else '**missed**'}"
