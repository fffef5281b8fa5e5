"""All that is particular to SQLite."""

from memreattn.store.sqlite.database import Database
from memreattn.store.sqlite.file import file_of
from memreattn.store.sqlite.scrubber import Scrubber
from memreattn.store.sqlite.shelf import Shelf, open_shelf

__all__ = ["Database", "Scrubber", "Shelf", "file_of", "open_shelf"]
