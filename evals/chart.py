"""A run's headline figure for each system, as bars."""

from pathlib import Path

from matplotlib.figure import Figure

from evals.metrics import paired_interval
from evals.report import Report


def draw_chart(report: Report, path: Path) -> None:
    if report.units:
        metric = report.headline[0]
        found = {system: report.recall(system, metric) for system in report.systems}
    else:
        metric = str(report.benchmark.answer_metric)
        found = {system: report.answer_scores(system) for system in report.systems}
    values = {system: list(own.values()) for system, own in found.items() if own}
    figure = Figure(figsize=(7, 1.2 + 0.3 * len(values)), layout="constrained")
    axes = figure.subplots()
    for system, own in values.items():
        mean, low, high = paired_interval(own, [0.0] * len(own))
        colour = "#08519c" if system in ("default", "fast") else "#d95f02" if system == report.baseline else "#9ecae1"
        axes.barh(f"{system} (n={len(own)})", mean, xerr=[[max(0, mean - low)], [max(0, high - mean)]], color=colour)
    axes.set(title=report.benchmark.name, xlabel=f"{metric}, with its 95% bootstrap interval", xlim=(0, 1))
    axes.invert_yaxis()
    figure.savefig(path, dpi=120)
