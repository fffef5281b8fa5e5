import random

import pytest

from memreattn import InputError, Reranker
from tests.conftest import SMALL_MODEL

QUERY = "Which instrument am I learning?"


@pytest.fixture
def documents(facts):
    return [fact["content"] for fact in facts]


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_every_document_comes_back_once_best_first(documents, preset):
    documents = ["", *documents, documents[-1], "Filler sentence number one. " * 60]
    ranked = Reranker(preset=preset, model=SMALL_MODEL).rank("When are the piano lessons?", documents)
    assert [each.index for each in ranked[:2]] == [7, 8] and ranked[-1].index == 0
    assert sorted((each.index, each.text) for each in ranked) == list(enumerate(documents))


def test_a_shuffle_changes_nothing(documents):
    shuffled = random.Random(0).sample(documents, len(documents))
    one, other = (Reranker(preset="fast", page_tokens=40).rank(QUERY, each) for each in (documents, shuffled))
    assert [(each.text, each.score) for each in one] == [(each.text, each.score) for each in other]


def test_the_same_documents_stay_cached_and_others_take_their_place(documents):
    reranker = Reranker(preset="fast")
    assert reranker.read(QUERY, documents).cold_pages == 1
    assert reranker.read("Where is the wedding?", documents).cold_pages == 0
    assert [chunk.text for chunk in reranker.read(QUERY, documents[:1]).chunks] == documents[:1]
    assert reranker.rank(QUERY, []) == []
    assert len(reranker.rank(QUERY, documents, k=3)) == 3


@pytest.mark.parametrize(("given", "cause"), [("one string", "list of strings"), (["a", None], r"documents\[1\]")])
def test_bad_documents_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        Reranker(preset="fast").rank(QUERY, given)
