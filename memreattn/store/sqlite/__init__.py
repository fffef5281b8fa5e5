"""All that is particular to SQLite."""

from memreattn.store.sqlite.database import Database
from memreattn.store.sqlite.scrubber import Scrubber

__all__ = ["Database", "Scrubber"]
