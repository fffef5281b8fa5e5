"""Per-question figures as Markdown, with the n of each and an interval for each comparison."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from evals.journal import Record
from evals.metrics import paired_interval

Figures = dict[str, float]
"""One figure for each question, or for each pair."""


def figures(
    records: Iterable[Record], system: str, *path: str, merge: Callable[[list[float]], float] = fmean
) -> Figures:
    """The figure at `path`, where the system has it. The two claims of a pair are not independent, so they merge."""
    found = defaultdict(list)
    for record in records:
        value = record["systems"].get(system)
        for key in path:
            value = value.get(key) if value else None
        if value is not None:
            found[record.get("pair") or record["id"]].append(value)
    return {key: merge(values) for key, values in found.items()}


def systems_of(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(system for record in records for system in record["systems"]))


def mean(values: Figures, digits: int = 3) -> str:
    return f"{fmean(values.values()):.{digits}f}" if values else ""


def difference(one: Figures, other: Figures) -> str:
    """Over the questions that both have."""
    if not (shared := [key for key in one if key in other]):
        return ""
    gain, low, high = paired_interval([one[key] for key in shared], [other[key] for key in shared])
    return f"{gain:+.3f} [{low:+.3f}, {high:+.3f}]"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty if there are no rows."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return (
        "\n".join([f"## {title}\n", "| " + " | ".join(header) + " |", "|---" * len(header) + "|", *lines, "\n"])
        if lines
        else ""
    )
