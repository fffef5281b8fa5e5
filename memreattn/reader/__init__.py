"""Pages and a query in, a `Reading` out. The reader knows no scoring formula."""

from memreattn.reader.reader import Reader

__all__ = ["Reader"]
