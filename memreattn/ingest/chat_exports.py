"""The conversations in ChatGPT's and Claude.ai's data exports."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from memreattn.errors import InputError
from memreattn.ingest.drafts import Broken, Draft, Entry
from memreattn.ingest.messages import fields_of
from memreattn.ingest.parts import text_of
from memreattn.types import Skipped

Json = Mapping[str, Any]

_ABANDONED = "It is on a branch that was edited or regenerated."
_REASONING = ("thoughts", "reasoning_recap")
# A mark is its kind and its arguments, between private-use characters. An entity's mark stands for its name.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_MARK = re.compile(r"\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")


def is_chatgpt(record: Any) -> bool:
    if not isinstance(record, dict) or "messages" in record:
        return False
    return "mapping" in record or "current_node" in record or record.keys() >= {"title", "create_time", "update_time"}


def is_claude(record: Any) -> bool:
    return isinstance(record, dict) and "chat_messages" in record


def chatgpt_entries(conversation: Json, position: str) -> Iterator[Entry]:
    if conversation.get("is_do_not_remember"):
        yield Skipped(position, "The conversation is marked as not to be remembered.")
        return
    nodes = {id_: node or {} for id_, node in (conversation.get("mapping") or {}).items()}
    messages = {id_: node["message"] for id_, node in nodes.items() if node.get("message")}
    if not messages:
        yield Skipped(position, "The conversation has no messages.")
        return
    parents = {id_: node.get("parent") for id_, node in nodes.items()}
    last = conversation.get("current_node")
    if last not in nodes:
        leaves = nodes.keys() - parents.values()
        written = [id_ for id_ in nodes if id_ in leaves] or list(nodes)
        last = max(reversed(written), key=lambda id_: messages.get(id_, {}).get("create_time") or 0)
    branch = _branch(last, parents)
    place = _Place("chatgpt", conversation.get("conversation_id") or conversation.get("id"), conversation.get("title"))
    for id_ in filter(messages.__contains__, branch):
        message, here = messages[id_], f"{position}, message {id_}"
        if reason := _unseen_because(message):
            yield Skipped(here, reason)
        else:
            role = (message.get("author") or {}).get("role")
            time = message.get("create_time") or conversation.get("create_time")
            yield place.entry(here, id_, role, _chatgpt_content(message), time)
    yield from (Skipped(f"{position}, message {id_}", _ABANDONED) for id_ in messages if id_ not in branch)


def claude_entries(conversation: Json, position: str) -> Iterator[Entry]:
    listed = conversation["chat_messages"] or []
    if not listed:
        yield Skipped(position, "The conversation has no messages.")
        return
    ids = [message.get("uuid") or f"number {number}" for number, message in enumerate(listed, start=1)]
    messages = dict(zip(ids, listed, strict=True))
    # A message that names no parent follows the one before it.
    parents = {
        id_: messages[id_].get("parent_message_uuid") or prior for prior, id_ in zip([None, *ids], ids, strict=False)
    }
    last = conversation.get("current_leaf_message_uuid")
    if last not in messages:
        leaves = messages.keys() - parents.values()
        written = [id_ for id_ in ids if id_ in leaves] or ids
        last = max(reversed(written), key=lambda id_: messages[id_].get("created_at") or "")
    branch = _branch(last, parents)
    place = _Place("claude", conversation.get("uuid"), conversation.get("name"))
    for id_ in branch:
        message = messages[id_]
        time = message.get("created_at") or conversation.get("created_at")
        yield place.entry(f"{position}, message {id_}", id_, message.get("sender"), _claude_content(message), time)
    yield from (Skipped(f"{position}, message {id_}", _ABANDONED) for id_ in messages if id_ not in branch)


class _Place:
    """The conversation that a message is in. Its id is unique among all exports, so it needs no scope."""

    def __init__(self, product: str, id_: object, title: object) -> None:
        self._session = f"{product}:{id_}" if id_ else title
        self._is_global = bool(id_)
        self._metadata = {"conversation": title} if title else None

    def entry(self, position: str, id_: str, role: object, content: object, time: object) -> Entry:
        try:
            fields = fields_of({"role": role, "content": content})
        except InputError as error:
            return Broken(position, str(error))
        if not fields["content"].strip():
            return Skipped(position, "It has no text.")
        fields |= {"id": f"{self._session}:{id_}", "session": self._session, "time": time, "metadata": self._metadata}
        return Draft(position, fields, "global" if self._is_global else "local")


def _branch(last: Any, parents: Mapping[str, Any]) -> dict[str, None]:
    """The ids from the root down to `last`, as an ordered set."""
    upwards: dict[str, None] = {}
    while last in parents and last not in upwards:
        upwards[last] = None
        last = parents[last]
    return dict.fromkeys(reversed(upwards))


def _unseen_because(message: Json) -> str | None:
    if (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        return "It is hidden in the conversation."
    if (message.get("content") or {}).get("content_type") in _REASONING:
        return "It is the model's reasoning."
    if (message.get("author") or {}).get("role") == "assistant" and message.get("recipient") not in (None, "all"):
        return "It is addressed to a tool."
    return None


def _chatgpt_content(message: Json) -> str:
    content = message.get("content") or {}
    text = text_of(content.get("parts") or content.get("text") or content.get("result"))
    return _MARK.sub("", _ENTITY.sub(r"\1", text))


def _claude_content(message: Json) -> list[Any]:
    blocks = [block for block in message.get("content") or [] if block.get("type") != "token_budget"]
    attachments = [
        {"type": "file", "file": {"filename": file.get("file_name"), "content": file.get("extracted_content")}}
        for file in message.get("attachments") or []
    ]
    return [*(blocks or [message.get("text")]), *attachments]
