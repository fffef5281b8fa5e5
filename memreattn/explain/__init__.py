"""Why a search returned what it did: as data, as text and as a page."""

from memreattn.explain.explaining import explain
from memreattn.explain.explanation import ExplainedHit, Explanation, Stretch, Word

__all__ = ["ExplainedHit", "Explanation", "Stretch", "Word", "explain"]
