"""What the routes share, and the dependencies that hand it to them."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from functools import cached_property, lru_cache
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Path, Request

from memreattn.memory import Memory
from memreattn.reranker import Reranker
from memreattn.servers.http.access import Access
from memreattn.servers.http.queue import Queue, while_connected
from memreattn.servers.recalled import Recalled
from memreattn.servers.turns import Answers, Searches

T = TypeVar("T")

# A local answer holds hundreds of megabytes while it is written. An answering server batches them.
_LOCAL_ANSWERS, _REMOTE_ANSWERS = 2, 32
_USERS_KEPT = 4096


class Service:
    def __init__(self, memory: Memory, access: Access, queue: int) -> None:
        self.access, self._settings = access, memory.settings
        self.memory_of = lru_cache(_USERS_KEPT)(memory.for_user)
        self.recalled_by = lru_cache(_USERS_KEPT)(lambda _user: Recalled())
        self.model_queue, self.store_queue = Queue("searches", queue), Queue("writes and listings", queue)
        self.answers = Answers(_REMOTE_ANSWERS if memory.settings.answerer_url else _LOCAL_ANSWERS)
        self._searches = Searches()

    @cached_property
    def reranker(self) -> Reranker:
        return Reranker(**dict(self._settings))

    async def in_turn(self, request: Request, work: Callable[[], T]) -> T:
        """Each user's requests form a line, and so do those to rerank."""
        return await while_connected(request, self._searches.run(request.path_params.get("user"), work))


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _memory(request: Request, user: Annotated[str, Path(description="Any name, percent-encoded.")]) -> Memory:
    service = service_of(request)
    service.access.check_user(request, user)
    if "\ufffd" in user or "\0" in user:  # Any byte that is not UTF-8 decodes to U+FFFD: two names could become one.
        raise HTTPException(400, f"The user's name {user!r:.80} is not text. Percent-encode it as UTF-8.")
    return service.memory_of(user)


async def model_place(request: Request) -> AsyncIterator[AsyncExitStack]:
    async with service_of(request).model_queue.place() as held:
        yield held


async def store_place(request: Request) -> AsyncIterator[None]:
    async with service_of(request).store_queue.place():
        yield


UserMemory = Annotated[Memory, Depends(_memory)]
ModelPlace = Annotated[AsyncExitStack, Depends(model_place)]
