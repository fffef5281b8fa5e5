"""`Memory`: one user's history, to add to, search and ask."""

import asyncio
import copy
import os
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, Unpack

from memreattn.arguments import Request, SearchOptions, checked_count, checked_where, names, optional_time
from memreattn.errors import InputError
from memreattn.ingest import FileImport, MessageLike, to_document, to_messages
from memreattn.ingest.naming import scoped_sessions, sources_named
from memreattn.settings import Settings
from memreattn.store import Selection, Store
from memreattn.times import TimeLike
from memreattn.types import Added, Answer, AnswerStream, Context, Hit, Message

if TYPE_CHECKING:
    from memreattn.answer import Answerer
    from memreattn.explain import Explanation
    from memreattn.retrieval import SearchReading, StoreRetriever

P = ParamSpec("P")
T = TypeVar("T")


def _in_thread(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The same method for async callers, whose event loop goes on meanwhile."""

    @wraps(method)
    async def awaited(*args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, *args, **kwargs)

    return awaited


class Memory:
    """A long-term memory in `store`: a path, `":memory:"` or a database URL. Keywords are `Settings`.

    Writing loads no model. Models load at `warm` or the first search. One object may serve many threads.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self.settings = Settings(**settings) if store is None else Settings(store=store, **settings)
        self._store = Store(self.settings.store)
        self._models = _Models(self.settings, self._store)
        self._owns_store = True

    @property
    def user(self) -> str:
        return self.settings.user

    @property
    def scrub_pending(self) -> bool:
        """Whether the store's files may still hold bytes of forgotten or replaced messages.

        Scrubbing goes on in the background, and `close` finishes it if it can. After `close`, this says whether it did.
        A PostgreSQL server is never scrubbed from here.
        """
        return self._store.scrub_pending

    def for_user(self, user: str) -> Self:
        """Another user's memory. It shares this one's models and connections, and closes with it."""
        other = copy.copy(self)
        other.settings, other._owns_store = self.settings.for_user(user), False
        return other

    def add(
        self,
        messages: MessageLike | Iterable[MessageLike],
        *,
        session: str | None = None,
        time: TimeLike | None = None,
        pinned: bool = False,
    ) -> Added:
        """Store one message or several, all or nothing. One with no time is dated now.

        What is `pinned` is in every context, whatever the query.
        """
        given = to_messages(messages, session=session, time=time)
        given = [replace(message, pinned=True) for message in given] if pinned else given
        return self._write(given, now=datetime.now().astimezone())

    def add_document(
        self,
        text: str,
        *,
        title: str | None = None,
        id: str | None = None,
        session: str | None = None,
        time: TimeLike | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Added:
        """Store a text of any length. It has a date only if you give one."""
        return self._write([to_document(text, title=title, id=id, session=session, time=time, metadata=metadata)])

    def add_file(self, path: str | os.PathLike[str], *, session: str | None = None) -> Added:
        """Store the messages or the document in a file. Adding it again adds only what is new."""
        stored = partial(self._store.find, self.user)
        file = FileImport(Path(path), session=session, progress=self.settings.progress, stored=stored)
        return replace(self._write(file), skipped=file.skipped)

    def messages(self, *, session: str | None = None, last: int | None = None) -> list[Message]:
        """What is stored, by time and then by arrival."""
        count = None if last is None else checked_count("last", last)
        return self._store.messages(self.user, self._with_imported(Selection(sessions=names(session))), count)

    def forget(
        self,
        *,
        ids: str | Iterable[str] | None = None,
        session: str | None = None,
        before: TimeLike | None = None,
        source: str | os.PathLike[str] | None = None,
        where: Mapping[str, Any] | None = None,
        everything: bool = False,
    ) -> int:
        """Delete the messages that meet every condition given, and return how many."""
        selection = Selection(
            ids=names(ids),
            sessions=names(session),
            before=optional_time(before),
            sources=None if source is None else sources_named(os.fspath(source), self._store.sources(self.user)),
            where=checked_where(where),
        )
        if selection.is_everything != (everything is True):
            raise InputError("Say what to forget: either ids, session, before, source or where, or everything=True.")
        if imported := self._imported_sessions(selection):
            raise InputError(
                f"No session is named {session!r}. For an imported one, give its whole name: {', '.join(imported)}"
            )
        count = self._store.forget(self.user, selection)
        self._models.drop_removed(self.user)
        return count

    def warm(self) -> None:
        """Index what is new and prefill as many pages as the cache holds, so that the next search is quick."""
        self._models.retriever().warm(self.user)

    def search(self, query: str, k: int = 5, **options: Unpack[SearchOptions]) -> list[Hit]:
        """The `k` chunks that best answer the query, best first."""
        request, count = Request(query, options), checked_count("k", k)
        return [] if self._is_empty() else self._read(request).rank(count)

    def read(self, query: str, *, by_head: bool = False, **options: Unpack[SearchOptions]) -> "SearchReading":
        """For research: the attention behind a search, which `.rank(...)` scores in any way without the model."""
        return self._read(Request(query, options), by_head=by_head)

    def context(self, query: str, max_tokens: int = 1000, *, k: int = 10, **options: Unpack[SearchOptions]) -> Context:
        """For your own model's prompt: what is pinned and as many of the top `k` as fit, in time order, with dates.

        A question brings its reply, and a short reply its question. If nothing is relevant, only the pinned is left.
        """
        return self._context(Request(query, options), max_tokens, k)

    def ask(self, question: str, max_tokens: int = 1000, *, k: int = 10, **options: Unpack[SearchOptions]) -> Answer:
        """An answer written from `context(question, max_tokens, k=k)`, and its sources."""
        stream = self.ask_stream(question, max_tokens, k=k, **options)
        return Answer("".join(stream).strip(), stream.sources)

    def ask_stream(
        self,
        question: str,
        max_tokens: int = 1000,
        *,
        k: int = 10,
        chat: bool = False,
        **options: Unpack[SearchOptions],
    ) -> AnswerStream:
        """Like `ask`, but yields the text as it is written. With `chat` it converses, and is not held to evidence."""
        request, answerer = Request(question, options), self._models.answerer()
        context = self._context(request, max_tokens, k)
        write = answerer.chat if chat else answerer.answer
        return AnswerStream(write(request.query, context, request.now, request.history), context.hits)

    def explain(self, query: str, k: int = 5, **options: Unpack[SearchOptions]) -> "Explanation":
        """Why `search` returns what it does. It prints as text, and shows as a page in Jupyter."""
        from memreattn.explain import explain

        request, count = Request(query, options), checked_count("k", k)
        return explain(request.query, self._read(request), count)

    aadd = _in_thread(add)
    asearch = _in_thread(search)
    acontext = _in_thread(context)
    aask = _in_thread(ask)

    def close(self) -> None:
        """Release the store and the caches. Loaded models stay, for other objects in the process."""
        if self._owns_store:
            self._models.release()
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _write(self, messages: Iterable[Message], now: datetime | None = None) -> Added:
        added = self._store.add(self.user, messages, now=now)
        if added.replaced:
            self._models.drop_removed(self.user)
        return added

    def _read(self, request: Request, *, by_head: bool = False, is_turn: bool = False) -> "SearchReading":
        retriever = self._models.retriever()
        return retriever.read(
            self.user,
            request.query,
            self._with_imported(request.selection),
            request.history,
            request.now.date(),
            by_head=by_head,
            is_turn=is_turn,
        )

    def _context(self, request: Request, max_tokens: int, k: int) -> Context:
        budget, count = checked_count("max_tokens", max_tokens), checked_count("k", k)
        evidence = [] if self._is_empty() else self._read(request, is_turn=True).evidence(count)
        return self._models.answerer().pack(evidence, budget)

    def _with_imported(self, selection: Selection) -> Selection:
        """For reading, a session may be named as it was in its file."""
        imported = self._imported_sessions(selection)
        return replace(selection, sessions=[*(selection.sessions or ()), *imported]) if imported else selection

    def _imported_sessions(self, selection: Selection) -> list[str]:
        absent = [
            name
            for name in selection.sessions or ()
            if not self._store.messages(self.user, Selection(sessions=[name]), 1)
        ]
        return [each for name in absent for each in scoped_sessions(name, self._store.sessions(self.user, f"{name}@"))]

    def _is_empty(self) -> bool:
        """No model needs loading to find nothing. One that is loaded must still learn what was forgotten."""
        return not self._models.has_retriever and not self.messages(last=1)


class _Models:
    """The parts that import torch, made on first use and shared by every user of one store."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._lock = threading.Lock()
        self._retriever: StoreRetriever | None = None
        self._answerer: Answerer | None = None

    @property
    def has_retriever(self) -> bool:
        return self._retriever is not None

    def retriever(self) -> "StoreRetriever":
        with self._lock:
            from memreattn.retrieval import StoreRetriever

            self._retriever = self._retriever or StoreRetriever(self._settings, self._store)
            return self._retriever

    def answerer(self) -> "Answerer":
        with self._lock:
            from memreattn.answer import Answerer

            self._answerer = self._answerer or Answerer(self._settings)
            return self._answerer

    def drop_removed(self, user: str) -> None:
        if retriever := self._retriever:
            retriever.drop_removed(user)

    def release(self) -> None:
        self._retriever = self._answerer = None
