"""A run's folder: its settings, and a line for each finished question, so that it can resume after a kill."""

import json
import os
import platform
import subprocess
from pathlib import Path
from typing import Any

import torch

from memreattn import InputError

Record = dict[str, Any]


class Journal:
    """Systems can be added to a run later, on all of its questions or on a sample: their lines merge by id."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder, self._lines = folder, folder / "questions.jsonl"
        folder.mkdir(parents=True, exist_ok=True)
        self.records: dict[str, Record] = {}
        for line in self._whole_lines():
            self._merge(json.loads(line))
        self.run = self._recorded(json.loads(json.dumps(settings, default=str)))

    def add(self, record: Record) -> None:
        with self._lines.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        self._merge(record)

    def has(self, id_: str, part: str) -> bool:
        return id_ in self.records and part in self.records[id_]["parts"]

    def publish(self, title: str, facts: list[str], tables: str) -> None:
        """Write the report, and print it."""
        about = "; ".join([f"Commit {', '.join(self.run['commits'])}", *self.run["hardware"], *facts])
        report = f"# {title}\n\n{about}. Brackets hold a paired 95% bootstrap interval.\n\n{tables}"
        (self.folder / "report.md").write_text(report, "utf-8")
        print(f"{report}Written to {self.folder}")

    def _merge(self, record: Record) -> None:
        known = self.records.setdefault(record["id"], record | {"parts": [], "systems": {}})
        known["parts"] += record["parts"]
        for name, figures in record["systems"].items():
            known["systems"][name] = figures | known["systems"].get(name, {})

    def _whole_lines(self) -> list[bytes]:
        if not self._lines.exists():
            return []
        written = self._lines.read_bytes()
        whole = written[: written.rfind(b"\n") + 1]
        os.truncate(self._lines, len(whole))  # A kill may have cut the last line short.
        return whole.splitlines()

    def _recorded(self, settings: dict[str, Any]) -> dict[str, Any]:
        path = self.folder / "run.json"
        run: dict[str, Any] = {"settings": settings, "commits": [], "hardware": []}
        if self.records and path.exists():
            run = json.loads(path.read_bytes())
        if changed := [name for name, value in settings.items() if run["settings"].setdefault(name, value) != value]:
            raise InputError(
                f"{self.folder} holds a run with another {changed[0]!r}. Choose another --out, or delete it."
            )
        run["commits"] = list(dict.fromkeys([*run["commits"], _commit()]))
        run["hardware"] = list(dict.fromkeys([*run["hardware"], _hardware()]))
        path.write_text(json.dumps(run, indent=2) + "\n", "utf-8")
        return run


def _commit() -> str:
    command = ["git", "describe", "--always", "--dirty"]
    try:
        return subprocess.run(
            command, cwd=Path(__file__).parent, capture_output=True, text=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def _hardware() -> str:
    cpu = f"{torch.cpu.get_capabilities().get('cpu_name', platform.machine())}, {torch.get_num_threads()} threads"
    return f"{cpu}, {torch.cuda.get_device_name()}" if torch.cuda.is_available() else cpu
