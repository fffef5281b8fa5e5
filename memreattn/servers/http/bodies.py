"""The requests' shapes. Their fields are the keywords of `Memory`'s methods, which check the values."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=0, le=10**9)]
Time = str | float
Names = str | list[str]
MessageLike = str | dict[str, Any]


class Body(BaseModel):
    """A misspelt filter must not widen a search or a deletion, so nothing is dropped or coerced."""

    model_config = ConfigDict(extra="forbid", strict=True)


class AddBody(Body):
    messages: list[MessageLike] | MessageLike = Field(examples=[[{"role": "user", "content": "I adopted a beagle."}]])
    session: str | None = None
    time: Time | None = None
    pinned: bool = False


class DocumentBody(Body):
    text: str
    title: str | None = None
    id: str | None = None
    session: str | None = None
    time: Time | None = None
    metadata: dict[str, Any] | None = None


class ForgetBody(Body):
    ids: Names | None = None
    session: str | None = None
    before: Time | None = None
    source: str | None = None
    where: dict[str, Any] | None = None
    everything: bool = False


class _Options(Body):
    since: Time | None = None
    until: Time | None = None
    sessions: Names | None = None
    roles: Names | None = None
    where: dict[str, Any] | None = None
    history: list[MessageLike] | None = None
    now: Time | None = None


class SearchBody(_Options):
    query: str
    k: Count = 5


class ContextBody(_Options):
    query: str
    max_tokens: Count = 1000
    k: Count = 10


class AskBody(_Options):
    question: str
    max_tokens: Count = 1000
    k: Count = 10
    chat: bool = False
    stream: bool = Field(False, description="Reply with server-sent events: sources, each text, then done or error.")
