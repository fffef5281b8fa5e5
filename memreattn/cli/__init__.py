"""The `memreattn` command."""

from memreattn.cli.app import main, run

__all__ = ["main", "run"]
