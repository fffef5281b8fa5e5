"""The routes that read a user's history with a model."""

from collections.abc import AsyncIterator
from functools import partial

from fastapi import APIRouter, Depends, Request, Response
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic_core import to_json

from memreattn.errors import MemreattnError
from memreattn.servers.http.bodies import AskBody, ContextBody, SearchBody
from memreattn.servers.http.queue import while_connected
from memreattn.servers.http.refusals import reported
from memreattn.servers.http.service import ModelPlace, UserMemory, model_place, service_of
from memreattn.types import Answer, Context, Hit

router = APIRouter(dependencies=[Depends(model_place)])

_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


@router.post("/search")
async def search(request: Request, memory: UserMemory, body: SearchBody) -> list[Hit]:
    """The chunks that best answer the query, best first."""
    return await service_of(request).in_turn(request, partial(memory.search, **dict(body)))


@router.post("/context")
async def context(request: Request, memory: UserMemory, body: ContextBody) -> Context:
    """Evidence for your own model's prompt, in time order and within a budget of tokens."""
    service = service_of(request)
    found = await service.in_turn(request, partial(memory.context, **dict(body)))
    service.recalled_by(memory.user).note(found.text)
    return found


@router.post("/ask", response_model=Answer, responses={200: {"content": {EventSourceResponse.media_type: {}}}})
async def ask(request: Request, memory: UserMemory, body: AskBody, held: ModelPlace) -> Answer | Response:
    """An answer, and the sources that it was written from."""
    service, arguments = service_of(request), {name: value for name, value in body if name != "stream"}
    answer = await service.in_turn(request, partial(memory.ask_stream, **arguments))
    pieces = await while_connected(request, held.enter_async_context(service.answers.writing(answer.pieces)))
    if body.stream:
        return EventSourceResponse(_events(answer.sources, pieces), headers=_UNBUFFERED)
    return Answer(await while_connected(request, _joined(pieces)), answer.sources)


@router.post("/warm", status_code=204)
async def warm(request: Request, memory: UserMemory) -> None:
    """Load the reader, index what is new and fill the cache, which the next search would otherwise do."""
    await service_of(request).in_turn(request, memory.warm)


async def _joined(pieces: AsyncIterator[str]) -> str:
    return "".join([piece async for piece in pieces]).strip()


async def _events(sources: list[Hit], pieces: AsyncIterator[str]) -> AsyncIterator[bytes]:
    yield _event("sources", sources)
    try:
        async for piece in pieces:
            yield _event("text", piece)
    except MemreattnError as error:
        yield _event("error", {"detail": reported(error)})
    else:
        yield _event("done", {})


def _event(name: str, data: object) -> bytes:
    """As JSON in ASCII, so that no text can end its event, whatever a client takes for the end of a line."""
    return format_sse_event(event=name, data_str=to_json(data, ensure_ascii=True).decode())
