"""Model work, kept off the event loop and taken in turns."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from anyio import CancelScope
from anyio.lowlevel import checkpoint

T = TypeVar("T")

_TURN_SECONDS = 2.0


class Searches:
    """Runs searches one at a time, as each uses every core, and on one thread, as torch keeps workers for each thread.

    Owners alternate. Work that outlasts its turn, such as indexing an import, holds up only its own owner.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "search")
        self._on_thread: Future[Any] | None = None
        self._turn = asyncio.Lock()
        self._owners: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def run(self, owner: Hashable, work: Callable[[], T]) -> T:
        """Cancelling drops work that is waiting. Work that has begun is seen out, so that none piles up unseen."""
        async with self._owners.setdefault(owner, asyncio.Lock()):
            async with self._turn:
                running = asyncio.wrap_future(self._start(work))
                with CancelScope(shield=True):
                    await asyncio.wait([running], timeout=_TURN_SECONDS)
            with CancelScope(shield=True):
                await running
        return running.result()

    def _start(self, work: Callable[[], T]) -> Future[T]:
        if self._on_thread and not self._on_thread.done():
            return ThreadPoolExecutor(1, "search").submit(work)  # Its thread ends with the work.
        self._on_thread = self._thread.submit(work)
        return self._on_thread


class Answers:
    """Writes up to `at_once` answers, each on a thread of its own, so that no search waits for one."""

    def __init__(self, at_once: int) -> None:
        self._writers = asyncio.Semaphore(at_once)

    @asynccontextmanager
    async def writing(self, pieces: Iterator[str]) -> AsyncIterator[AsyncIterator[str]]:
        """Leaving early stops the model after the piece that it is on."""

        async def written() -> AsyncIterator[str]:
            while (piece := await asyncio.wrap_future(thread.submit(next, pieces, None))) is not None:
                yield piece
                await checkpoint()  # AnyIO cancels no wait that is already over, as a quick writer's may always be.

        def stop() -> None:
            if isinstance(pieces, Generator):
                pieces.close()

        async with self._writers:
            thread = ThreadPoolExecutor(1, "answer")
            try:
                yield written()
            finally:
                with CancelScope(shield=True):
                    await asyncio.wrap_future(thread.submit(stop))
                thread.shutdown(wait=False)
