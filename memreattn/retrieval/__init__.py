"""The one pipeline from an index and a query to ranked chunks, over a store or over loose documents."""

from memreattn.retrieval.documents import DocumentRetriever
from memreattn.retrieval.ranking import SearchReading
from memreattn.retrieval.stored import StoreRetriever

__all__ = ["DocumentRetriever", "SearchReading", "StoreRetriever"]
