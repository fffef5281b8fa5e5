"""The bound on requests under way, and what happens when a client leaves."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar

from anyio import CancelScope
from fastapi import HTTPException, Request

T = TypeVar("T")


class Queue:
    def __init__(self, of_what: str, size: int) -> None:
        self._of_what, self._size = of_what, size
        self.taken = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[AsyncExitStack]:
        """Whatever is put on the stack is held for as long as the place."""
        if self.taken >= self._size:
            remedy = f"The queue of {self._of_what} is full, at {self._size}. Try again shortly, or raise --queue."
            raise HTTPException(429, remedy, {"Retry-After": "1"})
        self.taken += 1
        try:
            async with AsyncExitStack() as held:
                yield held
        finally:
            self.taken -= 1


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Cancels the work if the client leaves. The request's body must have been read."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            return await work
        finally:
            watcher.cancel()
    raise HTTPException(499, "The client left.")
