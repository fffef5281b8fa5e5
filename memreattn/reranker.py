"""`Reranker`: the same retrieval, over documents that you bring with each query."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from memreattn.arguments import checked_count, checked_query
from memreattn.errors import InputError
from memreattn.ingest import clean_text
from memreattn.settings import Settings
from memreattn.types import Ranked

if TYPE_CHECKING:
    from memreattn.retrieval import SearchReading


class Reranker:
    """Orders documents by a query. Keywords are `Settings`. The last call's documents stay cached."""

    def __init__(self, **settings: Any) -> None:
        from memreattn.retrieval import DocumentRetriever

        self.settings = Settings(**settings)
        self._retriever = DocumentRetriever(self.settings)

    def rank(self, query: str, documents: Iterable[str], k: int | None = None) -> list[Ranked]:
        """The best `k` documents (all, by default), best first. Every document is read, and ranks by its best chunk."""
        texts = _checked_documents(documents)
        count = len(texts) if k is None else checked_count("k", k)
        reading = self.read(query, texts)
        best = {reading.arrangement.chunks[hit.position].message.content: hit.score for hit in reversed(reading.rank())}
        of_blank = min(best.values(), default=1.0) - 1
        ranked = [Ranked(index, best.get(clean_text(text), of_blank), text) for index, text in enumerate(texts)]
        return sorted(ranked, key=lambda document: -document.score)[:count]

    def read(self, query: str, documents: Iterable[str], *, by_head: bool = False) -> "SearchReading":
        """For research: the attention behind a ranking, as from `Memory.read`."""
        texts = [clean_text(text) for text in _checked_documents(documents)]
        return self._retriever.read(checked_query(query), texts, by_head)


def _checked_documents(documents: Iterable[str]) -> list[str]:
    if isinstance(documents, str) or not isinstance(documents, Iterable):
        raise InputError("documents must be a list of strings.")
    texts = list(documents)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"documents[{index}] must be a string, not {type(text).__name__}.")
    return texts
