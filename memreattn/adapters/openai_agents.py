"""The OpenAI Agents SDK: a tool that searches a `Memory`, and a runner that recalls from it and saves to it."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from memreattn.adapters import turns
from memreattn.errors import InputError, needing
from memreattn.ingest import to_messages
from memreattn.memory import Memory
from memreattn.types import Message

with needing("agents"):
    from agents import (
        Agent,
        FunctionTool,
        InputGuardrailTripwireTriggered,
        RunConfig,
        Runner,
        RunResult,
        RunResultStreaming,
        RunState,
        TResponseInputItem,
        function_tool,
    )
    from agents.items import InputItem, MessageOutputItem
    from agents.run import CallModelData, ModelInputData

Input = str | list[TResponseInputItem] | RunState[Any]


def search_tool(memory: Memory, *, max_tokens: int = 1000, k: int = 10) -> FunctionTool:
    """The tool `search_memory`. The model chooses the query and the days, and never the user."""

    @function_tool
    async def search_memory(query: str, since: str | None = None, until: str | None = None) -> str:
        """Search earlier conversations with this user, and their documents. Returns dated excerpts, word for word.

        Args:
            query: One whole question that stands alone, as the user would ask it: "What is my dog called?"
            since: Only what was said on or after this day, as YYYY-MM-DD. Usually null.
            until: Only what was said on or before this day, as YYYY-MM-DD. Usually null.
        """
        try:
            context = await memory.acontext(query, max_tokens, k=k, since=since or None, until=until or None)
        except InputError as error:  # The SDK would hide the cause from the model, which can put it right.
            return str(error)
        return turns.framed(context) or "Nothing in memory bears on that."

    return search_memory


@dataclass(frozen=True)
class MemoryRunner:
    """Runs an agent with what is recalled added to its instructions, and saves both sides of the turn.

    The methods take the keywords of the SDK's `Runner`. `session` is by default that of the SDK's `Session`, if any.
    """

    memory: Memory
    _: KW_ONLY
    session: str | None = None
    max_tokens: int = 1000
    k: int = 10

    async def run(self, agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        async with self._saving_input(input, options):
            result = await Runner.run(agent, input, **self._with_recall(options))
        await self._save_replies(result, options)
        return result

    @asynccontextmanager
    async def run_streamed(self, agent: Agent[Any], input: Input, **options: Any) -> AsyncIterator[RunResultStreaming]:
        """Leaving the block waits for the run to end, unless it was cancelled, and saves the replies."""
        async with self._saving_input(input, options):
            result = Runner.run_streamed(agent, input, **self._with_recall(options))
            try:
                yield result
            except BaseException:
                result.cancel()
                raise
            async for _event in result.stream_events():
                pass
        await self._save_replies(result, options)

    @asynccontextmanager
    async def _saving_input(self, input: Input, options: dict[str, Any]) -> AsyncIterator[None]:
        """Before the run, so that no failure loses it. What a guardrail refuses must not be recalled past it later."""
        given = [] if isinstance(input, RunState) else _spoken([input] if isinstance(input, str) else input)
        ids = await self._save(turns.unanswered(given), options)
        try:
            yield
        except InputGuardrailTripwireTriggered:
            if ids:
                await asyncio.to_thread(self.memory.forget, ids=ids)
            raise

    async def _save_replies(self, result: RunResult | RunResultStreaming, options: dict[str, Any]) -> None:
        if result.final_output is not None:  # A run that has only paused brings the same items again as it ends.
            said = [item.raw_item for item in result.new_items if isinstance(item, MessageOutputItem | InputItem)]
            await self._save(_spoken(said), options)

    async def _save(self, said: list[Message], options: dict[str, Any]) -> list[str]:
        session = self.session or getattr(options.get("session"), "session_id", None)
        return await asyncio.to_thread(turns.save, self.memory, said, session)

    def _with_recall(self, options: dict[str, Any]) -> dict[str, Any]:
        """Instructions are no part of a run's items, so no session or later input ever holds what was recalled."""
        given = options.get("run_config") or {}
        config = RunConfig(**given) if isinstance(given, dict) else given
        recalled: str | None = None

        async def add_recalled(call: CallModelData[Any]) -> ModelInputData:
            nonlocal recalled
            data = call.model_data
            if recalled is None:  # Once for all of a run's model calls.
                recalled = await asyncio.to_thread(self._recall, data.input)
            if recalled:
                data = replace(data, instructions="\n\n".join(filter(None, (data.instructions, recalled))))
            if not config.call_model_input_filter:
                return data
            filtered = config.call_model_input_filter(replace(call, model_data=data))
            return await filtered if inspect.isawaitable(filtered) else filtered

        return options | {"run_config": replace(config, call_model_input_filter=add_recalled)}

    def _recall(self, items: list[TResponseInputItem]) -> str:
        chat = _spoken(items)
        while chat and chat[-1].role != "user":  # A resumed run is past the user's turn.
            chat.pop()
        return turns.recall(self.memory, chat, self.max_tokens, self.k) if chat else ""


def _spoken(items: Iterable[Any]) -> list[Message]:
    """Tool calls, their outputs and reasoning have no role."""
    messages = to_messages(item for item in items if not isinstance(item, dict) or "role" in item)
    return turns.spoken((message.role, message.content) for message in messages)
