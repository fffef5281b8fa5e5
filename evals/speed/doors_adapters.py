"""A search through each framework. Each takes a `Memory` and returns a function of the query; none writes."""

from collections.abc import Callable

from memreattn import Memory

Search = Callable[[str], None]


def langchain(memory: Memory) -> Search:
    from memreattn.adapters.langchain import MemoryRetriever

    retriever = MemoryRetriever(memory=memory)

    def search(query: str) -> None:
        retriever.invoke(query)

    return search


def llama_index(memory: Memory) -> Search:
    """The prompt for a turn, with the block's excerpts packed and inserted."""
    from memreattn.adapters.llama_index import ChatMemory, MemoryBlock

    chat = ChatMemory.from_defaults(memory_blocks=[MemoryBlock(memory=memory, k=5)])

    def search(query: str) -> None:
        chat.get(input=query)

    return search


def openai_agents(memory: Memory) -> Search:
    """A whole run, in which a scripted model calls the search tool. The tool's output ends it."""
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, function_call

    from memreattn.adapters.openai_agents import search_tool

    agent = Agent("searcher", tools=[search_tool(memory, k=5)], tool_use_behavior="stop_on_first_tool")

    def search(query: str) -> None:
        model = ScriptedModel([[function_call("search_memory", {"query": query}, call_id="1")]])
        Runner.run_sync(agent, query, run_config=RunConfig(model=model, tracing_disabled=True))

    return search


ADAPTERS: dict[str, Callable[[Memory], Search]] = {
    "LangChain": langchain,
    "LlamaIndex": llama_index,
    "OpenAI Agents": openai_agents,
}
