import pytest
from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import Memory as PlainMemory

from memreattn import InputError, SettingsError
from memreattn.adapters.llama_index import ChatMemory, MemoryBlock, RerankPostprocessor
from tests.adapters.conftest import DOG, PASSAGES, QUESTION, said

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # LlamaIndex's own, by the hundred.

ROUND = [("user", QUESTION), ("assistant", "Biscuit.")]


def scripted(*replies):
    """A model that gives these replies in turn, and the list of the prompts that it was given."""
    left, prompts = list(replies), []

    def reply(messages, **_options):
        prompts.append("\n".join(message.content or "" for message in messages))
        if isinstance(step := left.pop(0), Exception):
            raise step
        return ChatMessage(role="assistant", content=step if isinstance(step, str) else [step])

    return MockFunctionCallingLLM(response_generator=reply, is_chat_model=True), prompts


def chat_over(memory, **options):
    return ChatMemory.from_defaults(session_id="chat", memory_blocks=[MemoryBlock(memory=memory)], **options)


def weather() -> str:
    """Today's weather."""
    return "Drizzle"


async def run(agent, *arguments, **options):
    return await agent.run(*arguments, **options)


def test_an_agent_recalls_and_its_turn_is_saved_at_once(filled, run_async):
    llm, prompts = scripted(ToolCallBlock(tool_call_id="1", tool_name="weather", tool_kwargs={}), "Biscuit.")
    run_async(run(FunctionAgent(llm=llm, tools=[weather], streaming=False), QUESTION, memory=chat_over(filled)))
    assert [(prompt.count(DOG), prompt.count(QUESTION)) for prompt in prompts] == [(1, 1), (1, 1)]
    assert "Drizzle" in prompts[1]
    assert said(filled) == ROUND


def test_of_a_react_agents_trace_only_the_answer_is_saved(memory, run_async):
    llm, prompts = scripted("Thought: Look.\nAction: weather\nAction Input: {}", "Thought: Known.\nAnswer: Biscuit.")
    run_async(run(ReActAgent(llm=llm, tools=[weather], streaming=False), QUESTION, memory=chat_over(memory)))
    assert "Drizzle" in prompts[1]
    assert said(memory) == ROUND


def test_a_failed_run_keeps_the_turn_and_its_retry_adds_no_copy(memory, run_async):
    llm, _ = scripted(ConnectionError("down"), "Biscuit.")
    agent, chat = FunctionAgent(llm=llm, streaming=False), chat_over(memory)
    with pytest.raises(Exception, match="down"):
        run_async(run(agent, QUESTION, memory=chat))
    assert said(memory) == ROUND[:1]
    run_async(run(agent, QUESTION, memory=chat))
    assert said(memory) == ROUND


def test_a_chat_engine_remembers_another_chat(memory):
    llm, prompts = scripted("Lovely.", "Biscuit.")
    first = ChatMemory.from_defaults(memory_blocks=[MemoryBlock(memory=memory)])
    SimpleChatEngine.from_defaults(llm=llm, memory=first).chat(DOG)
    SimpleChatEngine.from_defaults(llm=llm, memory=chat_over(memory)).chat(QUESTION)
    assert [prompt.count(DOG) for prompt in prompts] == [1, 1]
    assert said(memory, None) == [("user", DOG), ("assistant", "Lovely."), *ROUND]


def test_turns_that_overflow_are_not_saved_again_and_can_be_recalled(memory):
    chat = chat_over(memory, token_limit=30)
    spoken = [("user", DOG), ("assistant", "Lovely."), *[("user", "ok"), ("assistant", "Is there anything else?")] * 4]
    for start in range(0, len(spoken), 2):
        chat.put_messages([ChatMessage(role=role, content=text) for role, text in spoken[start : start + 2]])
    assert said(memory) == spoken
    assert DOG not in [message.content for message in chat.get()]
    assert DOG in chat.get(input=QUESTION)[0].content


@pytest.mark.parametrize("insert_method", ["system", "user"])
def test_recalled_context_that_is_sent_back_is_not_saved(filled, insert_method):
    chat = chat_over(filled, insert_method=insert_method)
    chat.put(ChatMessage(QUESTION))
    prompt = chat.get()
    assert DOG in prompt[0].content
    chat.set(prompt)
    chat.put_messages(prompt)
    assert said(filled) == ROUND[:1]


def test_of_a_callers_own_history_only_the_new_turn_is_saved(memory, run_async):
    llm, _ = scripted("Biscuit.")
    history = [ChatMessage("Since forgotten."), ChatMessage("Noted.", role="assistant"), ChatMessage(QUESTION)]
    run_async(run(FunctionAgent(llm=llm, streaming=False), chat_history=history, memory=chat_over(memory)))
    assert said(memory) == ROUND


def test_the_plain_memory_may_recall_but_is_not_trusted_to_save(filled):
    with pytest.raises(SettingsError, match="ChatMemory"):
        PlainMemory.from_defaults(memory_blocks=[MemoryBlock(memory=filled)]).get(input=QUESTION)
    for kind in PlainMemory, ChatMemory:
        chat = kind.from_defaults(memory_blocks=[MemoryBlock(memory=filled, accept_short_term_memory=False)])
        chat.put(ChatMessage(QUESTION))
        assert DOG in chat.get()[0].content
    assert len(filled.messages()) == len(PASSAGES)


def test_the_postprocessor_reranks_for_a_query_engine(reranker, run_async):
    index = VectorStoreIndex([Document(text=text) for text in PASSAGES], embed_model=MockEmbedding(embed_dim=2))
    postprocessor = RerankPostprocessor(reranker=reranker, top_n=2)
    engine = index.as_query_engine(scripted("Biscuit.")[0], similarity_top_k=3, node_postprocessors=[postprocessor])
    best, second = run_async(engine.aquery(QUESTION)).source_nodes
    assert (best.get_content(), best.score > second.score) == (DOG, True)
    assert postprocessor.postprocess_nodes([], query_str=QUESTION) == []
    with pytest.raises(InputError, match="query"):
        postprocessor.postprocess_nodes([best])
