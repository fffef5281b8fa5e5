import pytest
from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate
from langchain_core.tools import create_retriever_tool
from pydantic import ValidationError

from memreattn import InputError
from memreattn.adapters.langchain import MemoryRetriever, RerankCompressor
from tests.adapters.conftest import DOG, PASSAGES, QUESTION


def test_a_hit_becomes_a_document(filled):
    [document] = MemoryRetriever(memory=filled, k=1).invoke(QUESTION, verbose=False)
    assert (document.page_content, document.id) == (DOG, "m1:0")
    assert document.metadata == {
        "n": 1,
        "score": pytest.approx(filled.search(QUESTION)[0].score, abs=0.05),
        "message_id": "m1",
        "session": "old",
        "role": "user",
        "time": "2024-05-08T10:00:00+00:00",
        "start": 0,
        "end": len(DOG),
    }


def test_options_are_set_once_or_for_one_call(filled, run_async):
    retriever = MemoryRetriever(memory=filled, options={"where": {"n": 0}})
    assert [one.page_content for one in retriever.invoke(QUESTION)] == PASSAGES[:1]
    assert [one.page_content for one in run_async(retriever.ainvoke(QUESTION, where=None, k=1))] == [DOG]
    with pytest.raises(InputError, match="sinse"):
        retriever.invoke(QUESTION, sinse="2024-01-01")
    with pytest.raises(ValidationError, match="top_k"):
        MemoryRetriever(memory=filled, top_k=1)


def test_the_retriever_works_in_a_chain_and_as_a_tool(filled):
    retriever = MemoryRetriever(memory=filled, k=1)
    chain = {"found": retriever | (lambda found: found[0].page_content)} | PromptTemplate.from_template("Use: {found}")
    assert chain.invoke(QUESTION).text == f"Use: {DOG}"
    assert create_retriever_tool(retriever, "recall", "Searches memory.").invoke({"query": QUESTION}) == DOG
    assert len(filled.messages()) == len(PASSAGES)


def test_the_compressor_keeps_the_best_and_leaves_its_input_alone(reranker, run_async):
    documents = [Document(text, id=str(n), metadata={"n": n}) for n, text in enumerate(PASSAGES)]
    compressor = RerankCompressor(reranker=reranker, top_n=2)
    best, second = run_async(compressor.acompress_documents(documents, QUESTION))
    assert (best.page_content, best.id, best.metadata["n"]) == (DOG, "1", 1)
    assert best.metadata["relevance_score"] > second.metadata["relevance_score"]
    assert documents[1].metadata == {"n": 1}
    assert compressor.compress_documents([], QUESTION) == []
