"""LangChain: a retriever over a `Memory`, and a document compressor over a `Reranker`."""

from collections.abc import Sequence
from typing import Any

from pydantic import ConfigDict, Field, NonNegativeInt

from memreattn.errors import needing
from memreattn.memory import Memory
from memreattn.reranker import Reranker
from memreattn.types import Hit

with needing("langchain"):
    from langchain_core.callbacks import (
        AsyncCallbackManagerForRetrieverRun,
        CallbackManagerForRetrieverRun,
        Callbacks,
    )
    from langchain_core.documents import BaseDocumentCompressor, Document
    from langchain_core.retrievers import BaseRetriever

_HIT_FIELDS = ("score", "message_id", "session", "role", "name", "source", "title", "page", "start", "end")


class MemoryRetriever(BaseRetriever):
    """`Memory.search`. Its `k` and options may be set here, or for one call: `invoke(query, roles="user")`."""

    model_config = ConfigDict(extra="forbid")

    memory: Memory
    k: NonNegativeInt = 5
    options: dict[str, Any] = Field(default_factory=dict)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return [_document(hit) for hit in self.memory.search(query, **self._with_defaults(options))]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return [_document(hit) for hit in await self.memory.asearch(query, **self._with_defaults(options))]

    def _with_defaults(self, options: dict[str, Any]) -> dict[str, Any]:
        options.pop("verbose", None)  # LangChain's own, which it passes on.
        return {"k": self.k} | self.options | options


class RerankCompressor(BaseDocumentCompressor):
    """Keeps copies of the best `top_n` documents (with None, all), best first, each with a `relevance_score`."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    reranker: Reranker = Field(default_factory=Reranker)
    top_n: NonNegativeInt | None = 3

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> list[Document]:
        ranking = self.reranker.rank(query, [document.page_content for document in documents], self.top_n)
        return [_scored(documents[ranked.index], ranked.score) for ranked in ranking]


def _document(hit: Hit) -> Document:
    fields = {name: getattr(hit, name) for name in _HIT_FIELDS} | {"time": hit.time and hit.time.isoformat()}
    known = {name: value for name, value in fields.items() if value is not None}
    return Document(hit.text, id=f"{hit.message_id}:{hit.start}", metadata=hit.metadata | known)


def _scored(document: Document, score: float) -> Document:
    return document.model_copy(update={"metadata": document.metadata | {"relevance_score": score}})
