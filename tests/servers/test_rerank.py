import cohere
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memreattn import Reranker
from memreattn.servers.http import Access, read_keys
from memreattn.servers.http.reranking import relevance_scores
from tests.servers.conftest import DOG, FACTS, SETTINGS

KEY = "k" * 16
DOCUMENTS = FACTS[::-1]


@pytest.fixture
def url(serve, tmp_path):
    (tmp_path / "keys").write_text(f"{KEY} alice")
    return str(serve(access=Access(read_keys(tmp_path / "keys"))).base_url)


def test_coheres_second_client_gets_the_librarys_order(url):
    rerank = cohere.ClientV2(KEY, base_url=url).rerank
    results = rerank(model="any", query=DOG, documents=DOCUMENTS, max_tokens_per_doc=4096).results
    assert [each.index for each in results] == [each.index for each in Reranker(**SETTINGS).rank(DOG, DOCUMENTS)]
    assert results[0].index == 2
    assert 1 > results[0].relevance_score > 0.5 > results[-1].relevance_score > 0
    [best] = rerank(model="any", query=DOG, documents=DOCUMENTS, top_n=1).results
    assert best.relevance_score == pytest.approx(results[0].relevance_score, abs=0.01)
    assert rerank(model="any", query=DOG, documents=[]).results == []


def test_coheres_first_client_sends_objects_and_gets_them_back(url):
    rerank = cohere.Client(KEY, base_url=url).rerank
    best = rerank(query=DOG, documents=DOCUMENTS, return_documents=True).results[0]
    assert best.document.text == FACTS[0]
    objects = [{"text": "A note.", "body": text} for text in DOCUMENTS]
    best = rerank(query=DOG, documents=objects, rank_fields=["body"], return_documents=True).results[0]
    assert (best.index, best.document.body) == (2, FACTS[0])


def test_refusals_reach_coheres_client_as_its_own_errors(url):
    with pytest.raises(cohere.UnauthorizedError):
        cohere.ClientV2("wrong", base_url=url).rerank(model="any", query=DOG, documents=DOCUMENTS)
    rerank = cohere.Client(KEY, base_url=url).rerank
    with pytest.raises(cohere.BadRequestError, match="rank_fields"):
        rerank(query=DOG, documents=[{"body": "A beagle."}])
    with pytest.raises(cohere.UnprocessableEntityError, match="at most 1000"):
        rerank(query=DOG, documents=["A beagle."] * 1001)


def test_scores_mean_what_the_docs_say():
    assert relevance_scores([7.0, 3.0]) == pytest.approx([0.731, 0.269], abs=1e-3)
    assert relevance_scores([0.1] * 3) == [0.5] * 3


@given(st.lists(st.floats(-1e9, 1e9, width=32), max_size=30).map(sorted))
def test_scores_keep_the_order_and_stay_between_0_and_1(scores):
    mapped = relevance_scores(scores)
    assert mapped == sorted(mapped)
    assert all(0 < score < 1 for score in mapped)
