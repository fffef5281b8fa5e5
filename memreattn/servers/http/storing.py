"""The routes that need no model. They run on FastAPI's threads, which no search takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from memreattn.ingest import export_line, to_messages
from memreattn.servers.http.bodies import AddBody, Count, DocumentBody, ForgetBody
from memreattn.servers.http.service import UserMemory, service_of, store_place
from memreattn.types import Added, Message, Skipped

router = APIRouter(dependencies=[Depends(store_place)])

_LINES_AT_ONCE = 500


class Exported(BaseModel, extra="forbid"):
    session: str | None = None


class Listed(Exported):
    last: Count | None = None


@dataclass(frozen=True)
class Forgotten:
    forgotten: int
    scrub_pending: bool


class JsonLines(StreamingResponse):
    media_type = "application/jsonl"


@router.post("/messages")
def add(request: Request, memory: UserMemory, body: AddBody) -> Added:
    """Store one message or several, all or nothing, without any context that was recalled from here."""
    recalled = service_of(request).recalled_by(memory.user)
    kept, skipped = [], []
    for number, message in enumerate(to_messages(body.messages, session=body.session, time=body.time), start=1):
        content = recalled.removed_from(message.content)
        if message.content and not content:
            skipped.append(Skipped(f"message {number}", "It is only context that was recalled from this memory."))
        else:
            kept.append(replace(message, content=content))
    return replace(memory.add(kept, pinned=body.pinned), skipped=skipped)


@router.post("/documents")
def add_document(memory: UserMemory, body: DocumentBody) -> Added:
    """Store a text of any length."""
    return memory.add_document(**dict(body))


@router.get("/messages")
def list_messages(memory: UserMemory, which: Annotated[Listed, Query()]) -> list[Message]:
    """What is stored, oldest first."""
    return memory.messages(**dict(which))


@router.get("/export", response_class=JsonLines)
def export(memory: UserMemory, which: Annotated[Exported, Query()]) -> JsonLines:
    """JSON Lines, which `memreattn add` reads back without loss."""
    return JsonLines(_in_batches(memory.messages(**dict(which))))


@router.post("/forget")
def forget(memory: UserMemory, body: ForgetBody) -> Forgotten:
    """Delete for good the messages that meet every condition given."""
    return Forgotten(memory.forget(**dict(body)), memory.scrub_pending)


def _in_batches(messages: list[Message]) -> Iterator[str]:
    for start in range(0, len(messages), _LINES_AT_ONCE):
        yield "".join(export_line(message) + "\n" for message in messages[start : start + _LINES_AT_ONCE])
