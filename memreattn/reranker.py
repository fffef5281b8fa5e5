"""`Reranker`: the same retrieval, over documents that you bring with each query."""

from collections.abc import Iterable
from typing import Any

from memreattn.arguments import checked_count, checked_query
from memreattn.errors import InputError
from memreattn.ingest import clean_text
from memreattn.settings import Settings
from memreattn.types import Ranked


class Reranker:
    """Orders documents by a query. Keywords are `Settings`. The last call's documents stay cached."""

    def __init__(self, **settings: Any) -> None:
        from memreattn.retrieval import DocumentRetriever

        self.settings = Settings(**settings)
        self._retriever = DocumentRetriever(self.settings)

    def rank(self, query: str, documents: Iterable[str], k: int | None = None) -> list[Ranked]:
        """The best `k` documents (all, by default), best first. Every document is read, and ranks by its best chunk."""
        if isinstance(documents, str) or not isinstance(documents, Iterable):
            raise InputError("documents must be a list of strings.")
        texts = list(documents)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"documents[{index}] must be a string, not {type(text).__name__}.")
        count = len(texts) if k is None else checked_count("k", k)
        scores = self._retriever.score(checked_query(query), [clean_text(text) for text in texts])
        ranked = [Ranked(index, score, text) for index, (score, text) in enumerate(zip(scores, texts, strict=True))]
        return sorted(ranked, key=lambda document: -document.score)[:count]
