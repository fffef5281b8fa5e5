"""LlamaIndex: a memory block over a `Memory`, and a node postprocessor over a `Reranker`."""

import asyncio
import re
from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict, Field, NonNegativeInt

from memreattn.adapters import turns
from memreattn.errors import InputError, SettingsError, needing
from memreattn.memory import Memory
from memreattn.reranker import Reranker
from memreattn.types import Message

with needing("llamaindex"):
    from llama_index.core.llms import ChatMessage, TextBlock
    from llama_index.core.memory import BaseMemoryBlock
    from llama_index.core.memory import Memory as ShortTermMemory
    from llama_index.core.postprocessor.types import BaseNodePostprocessor
    from llama_index.core.schema import MetadataMode, NodeWithScore, QueryBundle

# A ReAct agent puts its whole trace in memory as its reply, with all that its tools returned.
_REASONING = re.compile(r"\A(?=Thought: )(?:.*\n)?Thought: .*?\nAnswer: ", re.DOTALL)


class MemoryBlock(BaseMemoryBlock[str]):
    """Recalls for the user's latest turn. With `accept_short_term_memory=False`, it does only that."""

    model_config = ConfigDict(extra="forbid")

    name: str = "long_term_memory"
    memory: Memory = Field(exclude=True)
    max_tokens: NonNegativeInt = 1000
    k: NonNegativeInt = 10

    async def _aget(
        self, messages: list[ChatMessage] | None = None, saves_every_turn: bool = False, **_others: Any
    ) -> str:
        if self.accept_short_term_memory and not saves_every_turn:
            raise SettingsError(
                "LlamaIndex's Memory gives a block only the turns that overflow, so most would be lost. Use ChatMemory "
                "from memreattn.adapters.llama_index instead, or set accept_short_term_memory=False to only recall."
            )
        chat = _spoken(messages or [])
        if not turns.unanswered(chat):  # An agent asks again after its reply, and calls no model with the result.
            return ""
        if chat[-2:-1] == chat[-1:]:  # After a tool call, an agent gives the user's turn a second time.
            chat.pop()
        return await asyncio.to_thread(turns.recall, self.memory, chat, self.max_tokens, self.k)

    async def aput(
        self, messages: list[ChatMessage], from_short_term_memory: bool = False, session_id: str | None = None
    ) -> None:
        if not from_short_term_memory:  # What overflows was saved when it was said.
            for turn in _spoken(messages):
                await asyncio.to_thread(turns.save, self.memory, [turn], session_id)

    async def _aput(self, messages: list[ChatMessage]) -> None:
        await self.aput(messages)


class ChatMemory(ShortTermMemory):
    """LlamaIndex's `Memory`, but each `MemoryBlock` gets every turn at once, and not only those that overflow."""

    async def aget(self, input: str | ChatMessage | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        return await super().aget(input, **block_kwargs, saves_every_turn=True)

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        for block in self._saving_blocks():
            await block.aput(messages, session_id=self.session_id)
        await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        """A caller that keeps its own `chat_history` may give the new turn at the end of it."""
        for block in self._saving_blocks():
            await asyncio.to_thread(turns.save, block.memory, turns.unanswered(_spoken(messages)), self.session_id)
        await super().aset(messages)

    def _saving_blocks(self) -> list[MemoryBlock]:
        return [one for one in self.memory_blocks if isinstance(one, MemoryBlock) and one.accept_short_term_memory]


class RerankPostprocessor(BaseNodePostprocessor):
    """Keeps the best `top_n` nodes (with None, all), best first, with new scores."""

    model_config = ConfigDict(extra="forbid")

    reranker: Reranker = Field(default_factory=Reranker, exclude=True)
    top_n: NonNegativeInt | None = 3

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        if query_bundle is None:
            raise InputError("Re-ranking needs a query. Give query_str or query_bundle.")
        texts = [node.get_content(MetadataMode.EMBED) for node in nodes]
        ranking = self.reranker.rank(query_bundle.query_str, texts, self.top_n)
        return [NodeWithScore(node=nodes[ranked.index].node, score=ranked.score) for ranked in ranking]


def _spoken(messages: Iterable[ChatMessage]) -> list[Message]:
    return turns.spoken((message.role.value, _text(message)) for message in messages)


def _text(message: ChatMessage) -> str:
    texts = (block.text for block in message.blocks if isinstance(block, TextBlock))
    text = "\n".join(text for text in texts if not _is_inserted(text))
    return _REASONING.sub("", text) if message.role == "assistant" else text


def _is_inserted(text: str) -> bool:
    """With `insert_method="user"`, what all the blocks recalled is put in front of the user's own words."""
    return text.lstrip().startswith("<memory>") and text.rstrip().endswith("</memory>") and turns.OPENING in text
