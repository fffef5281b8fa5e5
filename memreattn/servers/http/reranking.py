"""`Reranker` in the shape of Cohere's rerank, which many clients speak."""

import json
import math
from collections.abc import Sequence
from statistics import mean, pstdev
from typing import Any
from uuid import uuid4

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from memreattn.errors import InputError
from memreattn.servers.http.bodies import Body
from memreattn.servers.http.service import model_place, service_of

router = APIRouter(dependencies=[Depends(model_place)])

_MOST_DOCUMENTS = 1000
_NO_EFFECT = "Accepted, with no effect."


class RerankBody(Body):
    query: str
    documents: list[str | dict[str, Any]] = Field(max_length=_MOST_DOCUMENTS)
    top_n: int | None = Field(None, ge=1)
    rank_fields: list[str] | None = Field(None, description="The fields to read of each object. By default, text.")
    return_documents: bool | None = None
    model: str | None = Field(None, description=_NO_EFFECT)
    max_chunks_per_doc: int | None = Field(None, description=_NO_EFFECT)
    max_tokens_per_doc: int | None = Field(None, description=_NO_EFFECT)
    priority: int | None = Field(None, description=_NO_EFFECT)


class Result(BaseModel):
    index: int
    relevance_score: float = Field(description="From 0 to 1, among this call's documents: 0.5 is their average.")
    document: dict[str, Any] | None = None


class Reranked(BaseModel):
    id: str
    results: list[Result]


@router.post("/v1/rerank", response_model=Reranked)
@router.post("/v2/rerank", response_model=Reranked)
async def rerank(request: Request, body: RerankBody) -> Response:
    """Order documents by a query, best first. Every document is read whole."""
    service = service_of(request)
    texts = [_text_of(document, index, body.rank_fields or ["text"]) for index, document in enumerate(body.documents)]
    ranked = await service.in_turn(request, lambda: service.reranker.rank(body.query, texts))
    results = []
    for each, score in zip(ranked, relevance_scores([each.score for each in ranked]), strict=True):
        given = body.documents[each.index]
        returned = {"document": {"text": given} if isinstance(given, str) else given} if body.return_documents else {}
        results.append({"index": each.index, "relevance_score": score, **returned})
    # Documents go back as they came, and pydantic cannot write a lone surrogate.
    return Response(json.dumps({"id": str(uuid4()), "results": results[: body.top_n]}), media_type="application/json")


def relevance_scores(scores: Sequence[float]) -> list[float]:
    """The logistic function of each standard score: 0.5 at the mean, and 0.73 one standard deviation above it."""
    if not scores or not (spread := pstdev(scores)):
        return [0.5] * len(scores)
    middle = mean(scores)
    return [1 / (1 + math.exp((middle - score) / spread)) for score in scores]


def _text_of(document: str | dict[str, Any], index: int, fields: list[str]) -> str:
    if isinstance(document, str):
        return document
    if not (values := [str(document[field]) for field in fields if document.get(field) is not None]):
        raise InputError(f"documents[{index}] has none of the fields {fields!r:.80}. Name its own in rank_fields.")
    return "\n".join(values)
