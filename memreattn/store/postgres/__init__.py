"""All that is particular to PostgreSQL."""

from memreattn.store.postgres.database import Database
from memreattn.store.postgres.scrubber import Scrubber
from memreattn.store.postgres.url import is_postgres

__all__ = ["Database", "Scrubber", "is_postgres"]
