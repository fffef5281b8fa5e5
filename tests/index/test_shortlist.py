import bm25s
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from memreattn import Settings
from memreattn.index import BM25, load_embedder
from memreattn.index.terms import terms
from memreattn.models import find_model, pick_hardware

texts = st.lists(
    st.sampled_from(["dog", "dogs", "cat", "river", "walked", "b-116", "成语"]), min_size=1, max_size=9
).map(" ".join)


@given(st.lists(st.tuples(texts, st.sampled_from(["kept", "filtered", "removed"])), max_size=12), texts, texts)
def test_bm25_updated_in_place_equals_bm25s_built_afresh(corpus, last, query):
    corpus = [*corpus, (last, "kept")]
    ours = BM25([text for text, _ in corpus])
    for slot, (text, fate) in enumerate(corpus):
        if fate == "removed":
            ours.remove(slot, text)
    kept = [slot for slot, (_, fate) in enumerate(corpus) if fate == "kept"]
    theirs = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    theirs.index([terms(corpus[slot][0]) for slot in kept], show_progress=False)
    expected = theirs.get_scores(sorted({*terms(query)}))
    assert ours.scores(query, torch.tensor(kept)).tolist() == pytest.approx(expected.tolist(), abs=1e-5)


@given(st.lists(texts, min_size=1, max_size=9), texts, st.integers(0, 3))
def test_bm25_over_windows_equals_bm25_over_their_joined_texts(corpus, query, reach):
    at = torch.arange(len(corpus))
    starts, stops = (at - reach).clamp(min=0), (at + reach + 1).clamp(max=len(corpus))
    joined = BM25([" ".join(corpus[start:stop]) for start, stop in zip(starts, stops, strict=True)])
    torch.testing.assert_close(BM25(corpus).scores(query, at, (starts, stops)), joined.scores(query, at))


CORPUS = [
    "今天玩成语接龙游戏",
    "明日は東京タワーに行きます",
    "I don't mind",
    "Test a/b first",
    "build-blue-116 failed",
    "build-blue-117 and build-red-116 passed",
    "Party 🎉",
    "She was walking Ann’s dogs",
    "Stay near me",
]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("成语接龙", 0),
        ("東京", 1),
        ("don’t", 2),
        ("a/b", 3),
        ("BUILD-BLUE-116?", 4),
        ("🎉", 6),
        ("ann dog walk", 7),
        ("NEAR(", 8),
    ],
)
def test_what_people_type_finds_its_text(query, found):
    scores = BM25(CORPUS).scores(query, torch.arange(len(CORPUS)))
    assert scores.argmax() == found and scores[found] > 0


@pytest.mark.parametrize("query", ['"', "the of and"])
def test_a_query_with_no_terms_scores_nothing(query):
    assert not BM25(CORPUS).scores(query, torch.arange(len(CORPUS))).any()


@pytest.fixture(scope="module")
def embedder():
    return load_embedder("intfloat/e5-small-v2", pick_hardware(Settings(dtype="float32", device="cpu")))


def test_batched_embeddings_equal_the_model_cards_recipe(embedder):
    folder = find_model("intfloat/e5-small-v2", weights=True)
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(folder),
        transformers.AutoModel.from_pretrained(folder),
    )
    given_texts = ["Short.", "A rather longer passage about a beagle by the river.", "Short."]
    for prefix, embed in ("query: ", embedder.queries), ("passage: ", embedder.passages):
        states = [model(**tokenizer(prefix + text, return_tensors="pt")).last_hidden_state[0] for text in given_texts]
        expected = torch.nn.functional.normalize(torch.stack([state.mean(0) for state in states]))
        torch.testing.assert_close(embed(given_texts), expected, atol=1e-5, rtol=0)


def test_the_end_of_a_text_longer_than_the_window_counts(embedder):
    filler = "Nothing much happened today. " * 110
    dog, tax = embedder.passages([filler + "My beagle barks. " * 30, filler + "My tax return is late. " * 20])
    query = embedder.queries(["beagle"])[0]
    assert query @ dog > query @ tax + 0.005
