"""A run's tables."""

from collections.abc import Iterator
from itertools import product
from statistics import median

import numpy as np

from evals.cases import Benchmark
from evals.journal import Record
from evals.systems import ABLATION, WITHOUT
from evals.tables import difference, figures, mean, systems_of, table

_ATTENTION_SCORES = ("paged", "QRHead", "ICR")


class Report:
    def __init__(self, benchmark: Benchmark, records: list[Record]) -> None:
        self.benchmark, self.records, self.systems = benchmark, records, systems_of(records)
        self.systems = [name for name in self.systems if name not in WITHOUT.values()]
        self.systems.sort(key=lambda name: name.startswith(("QRHead", "ICR")))  # Often a sample, so they come last.
        self.units = list(dict.fromkeys(unit for record in records for unit in record["gold"]))
        self.types = sorted({record["type"] for record in records})
        self.baseline = next((name for name in ("cross-encoder", "stack") if name in self.systems), self.systems[0])
        _, middle, last = benchmark.cutoffs
        self.headline = ["nDCG@10"] if benchmark.name == "beir" else [f"R@{middle}", f"R@{last}"]
        self._ablated = [name for name in _ATTENTION_SCORES if name in self.systems]

    def markdown(self) -> str:
        parts = [self._retrieval(unit) for unit in self.units]
        if self.units:
            parts += [
                self._by_type(),
                self._cues(),
                self._ablation(),
                self._concentration(),
                self._by_shared_words(),
                self._emptied(),
            ]
        return "".join([*parts, self._speed(), self._answers(), self._judge()])

    def recall(self, system: str, metric: str, records: list[Record] | None = None, unit: str = "") -> dict[str, float]:
        return figures(self.records if records is None else records, system, "units", unit or self.units[0], metric)

    def answer_scores(self, system: str) -> dict[str, float]:
        """Of the questions that have an answer. A pair is right only if both of its claims are."""
        return figures(
            (record for record in self.records if not record["unanswerable"]), system, "answer_score", merge=min
        )

    def _retrieval(self, unit: str) -> str:
        last = self.benchmark.cutoffs[-1]
        metrics = [*(f"R@{k}" for k in self.benchmark.cutoffs), f"any@{last}", f"all@{last}", f"nDCG@{last}"]
        rows = [
            [system, n]
            + [mean(self.recall(system, metric, unit=unit)) for metric in metrics]
            + [self._against_baseline(system, "units", unit, metric) for metric in self.headline]
            for system in self.systems
            if (n := len(self.recall(system, metrics[0], unit=unit)))
        ]
        gains = [f"{metric} less {self.baseline}'s" for metric in self.headline]
        return table(f"Retrieval by {unit}", ["system", "n", *metrics, *gains], rows)

    def _by_type(self) -> str:
        groups = {kind: [record for record in self.records if record["type"] == kind] for kind in self.types}
        return self._split(f"{self.headline[0]} by question type", groups, self.systems) if len(groups) > 1 else ""

    def _cues(self) -> str:
        rows = [
            [
                cue,
                *(difference(self.recall("default", metric), self.recall(system, metric)) for metric in self.headline),
            ]
            for cue, system in WITHOUT.items()
            if self.recall(system, self.headline[0])
        ]
        return table("What each cue adds, on the same pages", ["cue", *self.headline], rows)

    def _ablation(self) -> str:
        rows = [
            [name + step, len(self.recall(name, self.headline[0]))]
            + [difference(self.recall(name + step, metric), self.recall(name, metric)) for metric in self.headline]
            for name in self._ablated
            for step in [*ABLATION, " + ReAttn by word"]
            if step and name + step in self.systems
        ]
        return table("What each step of ReAttn adds", ["system", "n", *self.headline], rows)

    def _concentration(self) -> str:
        rows = []
        for name in self._ablated:
            before, after = (figures(self.records, system, "concentration") for system in (name, f"{name} + ReAttn"))
            rows.append([name, len(before), mean(before), mean(after), difference(after, before)])
        return table(
            "Share of the positive score in the top 5 chunks", ["scores", "n", "before ReAttn", "after", "change"], rows
        )

    def _by_shared_words(self) -> str:
        """In thirds, as nearly as whole numbers allow."""
        counted = [record for record in self.records if record["shared_words"] is not None]
        edges = np.quantile([record["shared_words"] for record in counted], [1 / 3, 2 / 3], method="lower")
        thirds = [[r for r in counted if np.searchsorted(edges, r["shared_words"]) == third] for third in range(3)]
        rows = []
        for name, group in product(self._ablated, thirds):
            before, after = (self.recall(each, self.headline[0], group) for each in (name, f"{name} + ReAttn"))
            if before:
                counts = [record["shared_words"] for record in group]
                span = f"{min(counts)} to {max(counts)}"
                rows.append([name, span, len(before), mean(before), mean(after), difference(after, before)])
        header = ["scores", "shared words", "n", "before ReAttn", "after", "change"]
        return table(f"{self.headline[0]} by words shared with the evidence", header, rows)

    def _emptied(self) -> str:
        rows = []
        for system in ("default", "fast"):
            if scored := [record for record in self.records if record["gold"] and system in record["systems"]]:
                emptied = [record for record in scored if record["systems"][system].get("found_nothing")]
                lost = sum(
                    self.recall(system, f"any@{self.benchmark.cutoffs[-1]}", [record]).popitem()[1]
                    for record in emptied
                )
                rows.append([system, len(scored), len(emptied), f"{lost:.0f} ({lost / len(scored):.1%})"])
        return table("Contexts that min_relevance empties", ["system", "n", "emptied", "with evidence lost"], rows)

    def _split(self, title: str, groups: dict[str, list[Record]], systems: list[str]) -> str:
        metric = self.headline[0]
        groups = {name: group for name, group in groups.items() if self.recall(self.baseline, metric, group)}
        header = [f"{name} (n={len(self.recall(self.baseline, metric, group))})" for name, group in groups.items()]
        rows = [
            [system, *(mean(self.recall(system, metric, group)) for group in groups.values())] for system in systems
        ]
        return table(title, ["system", *header], [row for row in rows if any(row[1:])])

    def _speed(self) -> str:
        reference = self._each("stack", "seconds")
        rows = [
            [
                system,
                _median_ms(warm),
                f"{median(warm) / median(reference):.2f}" if reference else "",
                _median_ms(self._each(system, "cold_seconds")),
                _median_ms(self._each(system, "first_seconds")),
                f"{1 - sum(self._each(system, 'cold_pages')) / pages:.0%}"
                if (pages := sum(self._each(system, "pages")))
                else "",
            ]
            for system in self.systems
            if (warm := self._each(system, "seconds"))
        ]
        header = ["system", "warm", "over the stack's", "some pages cold", "first on its corpus", "pages found cached"]
        return table("Median search time", header, rows)

    def _answers(self) -> str:
        answerable = [record for record in self.records if not record["unanswerable"]]
        unanswerable = [record for record in self.records if record["unanswerable"]]
        scores = {system: self.answer_scores(system) for system in self.systems}
        rows = [
            [
                system,
                len(own),
                mean(own),
                difference(own, scores[self.baseline]) if system != self.baseline else "",
                mean(figures(answerable, system, "tokens"), 0),
                mean(figures(answerable, system, "declined")),
                f"{mean(right)} (n={len(right)})" if (right := figures(unanswerable, system, "answer_score")) else "",
            ]
            for system, own in scores.items()
            if own
        ]
        metric = str(self.benchmark.answer_metric)
        header = [
            "evidence from",
            "n",
            metric,
            f"less {self.baseline}'s",
            "tokens given",
            "declined",
            "right when unanswerable",
        ]
        return table("Answers", header, rows)

    def _judge(self) -> str:
        checks = {system: figures(self.records, system, "judge_check") for system in self.systems}
        rows = [[system, len(passed), mean(passed)] for system, passed in checks.items() if passed]
        return table("How far the judge can be trusted", ["response", "n", "passed"], rows)

    def _against_baseline(self, system: str, *path: str) -> str:
        own, baseline = (figures(self.records, name, *path) for name in (system, self.baseline))
        return "" if system == self.baseline else difference(own, baseline)

    def _each(self, system: str, key: str) -> list[float]:
        return [record["systems"][system][key] for record in self.records if key in record["systems"].get(system, {})]

    def hypotheses(self) -> Iterator[tuple[str, list[dict[str, str]]]]:
        """For each system that answered, the lines that LongMemEval's official judge reads."""
        for system in self.systems:
            answered = [record for record in self.records if "answer" in record["systems"].get(system, {})]
            if answered:
                yield system, [{"question_id": r["id"], "hypothesis": r["systems"][system]["answer"]} for r in answered]


def _median_ms(seconds: list[float]) -> str:
    return f"{1000 * median(seconds):,.0f} ms (n={len(seconds)})" if seconds else ""
