"""Messages and documents, the only source of truth, and the derived data that is worth keeping."""

from memreattn.store.location import file_of
from memreattn.store.selection import Selection
from memreattn.store.sqlite import Shelf
from memreattn.store.store import Changes, Revision, Store, Stored

__all__ = ["Changes", "Revision", "Selection", "Shelf", "Store", "Stored", "file_of"]
