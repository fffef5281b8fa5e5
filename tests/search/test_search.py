from concurrent.futures import ThreadPoolExecutor
from math import isfinite

import pytest

from memreattn import InputError, Memory


def ids(hits):
    return [hit.message_id for hit in hits]


@pytest.mark.parametrize(
    ("query", "found"),
    [("What is my dog called?", "dog"), ("Where do I work?", "job"), ("Where is the wedding?", "sister")],
)
def test_the_evidence_comes_first(filled, query, found):
    assert filled.search(query)[0].message_id == found


def test_a_hit_says_where_it_came_from(filled):
    hit = filled.search("What is my dog called?")[0]
    assert (hit.role, hit.session, hit.metadata, hit.time.date().isoformat()) == (
        "user",
        "2023-01",
        {"month": 1},
        "2023-01-10",
    )
    assert hit.signals.keys() >= {"attention", "entropy", "reattn", "dense", "bm25"}
    hit.metadata.clear()
    assert filled.search("What is my dog called?")[0].metadata == {"month": 1}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"since": "2023-04-22"}, {"car", "piano"}),
        ({"until": "2023-02-14"}, {"dog", "praise", "job"}),
        ({"sessions": "2023-03"}, {"sister", "bread"}),
        ({"roles": ["Assistant"]}, {"praise", "bread"}),
        ({"where": {"month": 3}, "roles": "user"}, {"sister"}),
        ({"sessions": []}, set()),
    ],
)
def test_filters(filled, filters, expected):
    assert {*ids(filled.search("What is my dog called?", k=99, **filters))} == expected


def test_recent_messages_never_come_back(filled, facts):
    assert {*ids(filled.search("What is he called?", k=99, history=facts[:2]))} == {fact["id"] for fact in facts[2:]}
    assert filled.search("What is he called?", history=facts) == []


def test_an_empty_store_and_a_store_of_one_message(memory):
    assert memory.search("dog") == memory.read("dog").rank() == []
    memory.warm()
    memory.add("   ")
    assert memory.search("dog") == []
    memory.add("I have a dog.")
    assert [(hit.text, isfinite(hit.score)) for hit in memory.search("dog", k=50)] == [("I have a dog.", True)]
    assert memory.search("dog", k=0) == []


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["  "], {}, "query is empty"),
        ([None], {}, "must be a string"),
        (["dog", -1], {}, "k must be"),
        (["dog"], {"sinse": "2023-01-01"}, "Unknown option 'sinse'"),
        (["dog"], {"since": "last week"}, "not a time"),
        (["dog " * 3000], {}, "limit of 2,048 tokens"),
        (["x" * 10**7], {}, "limit of 2,048 tokens"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(filled, arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        filled.search(*arguments, **options)


def test_the_end_of_a_message_longer_than_a_page_is_found(memory):
    text = (
        "".join(f"Shelf {number} holds ordinary boxes of paper. " for number in range(120)) + "The safe's code is 4417."
    )
    memory.add(text)
    hits = memory.search("What is the code of the safe?", k=999)
    assert "4417" in hits[0].text
    assert all(hit.text == text[hit.start : hit.end] for hit in hits)
    assert " ".join(hit.text for hit in sorted(hits, key=lambda hit: hit.start)) == text


def test_a_query_longer_than_a_page_is_read_to_its_end(filled):
    reading = filled.read("Hmm, " * 300 + "my beagle")
    assert len(reading.query_token_id) > 600
    assert [hit.message_id for hit in reading.rank() if hit.signals["bm25"]] in (["dog", "praise"], ["praise", "dog"])


def test_a_hit_in_a_document_with_pages_knows_its_page(memory):
    memory.add_document("Preface.\f\fThe lighthouse was built in 1861.\f", title="Coast", id="book")
    hit = memory.search("When was the lighthouse built?")[0]
    assert (hit.message_id, hit.title, hit.page, hit.time) == ("book", "Coast", 3, None)


SMALL_PAGES = {"preset": "fast", "dtype": "float32", "page_tokens": 40, "read_tokens": 90}


def test_hits_do_not_depend_on_the_cache_or_on_how_the_history_came(facts, tmp_path):
    query = "What is my dog called?"
    with Memory(tmp_path / "at-once.db", **SMALL_PAGES) as memory:
        memory.add(facts)
        reading = memory.read(query)
        assert 0 < reading.n_chunks < len(facts)
        results = [reading.rank(), memory.search(query, 99)]
    with Memory(tmp_path / "at-once.db", cache_bytes=0, **SMALL_PAGES) as reopened:
        results.append(reopened.search(query, 99))
    with Memory(":memory:", **SMALL_PAGES) as memory:
        memory.add("To be forgotten.", time="2023-02-01")
        for fact in [*facts[3:], *facts[:3]]:
            memory.add(fact)
            memory.search(query)
        memory.forget(ids=[message.id for message in memory.messages() if message.session is None])
        results.append(memory.search(query, 99))
    for hits in results[1:]:
        assert ids(hits) == ids(results[0])
        assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in results[0]], abs=0.01)


def test_the_ranking_does_not_depend_on_k_and_unread_chunks_come_last(facts):
    with Memory(":memory:", **SMALL_PAGES) as memory:
        memory.add(facts)
        hits = memory.search("What is my dog called?", 99)
        assert memory.search("What is my dog called?", 2) == hits[:2]
    was_read = ["attention" in hit.signals for hit in hits]
    assert was_read == sorted(was_read, reverse=True) and not all(was_read)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_the_parts_add_up_to_the_score_and_each_can_be_left_out(filled):
    reading = filled.read("What is the dog called?")
    parts = reading.parts()
    assert sum(parts.values()).tolist() == pytest.approx(reading.score()[0].tolist(), abs=1e-5)
    for name in "reattn", "dense":
        assert parts[name].any()
        rest = sum(parts.values()) - parts[name]
        assert reading.score(without=[name])[0].tolist() == pytest.approx(rest.tolist(), abs=1e-5)
    with pytest.raises(InputError, match="Unknown cue 'atention'"):
        reading.rank(without=["atention"])


def test_a_reading_rescored_equals_a_search_with_those_settings(filled):
    steps = {"idf": False, "entropy": False, "fusion": False}
    with Memory(filled.settings.store, preset="fast", **steps) as plain:
        hits = plain.search("Where do I work?", 99)
    reading = filled.read("Where do I work?")
    assert ids(reading.rank(**steps)) == ids(hits)
    assert [hit.score for hit in hits] == [hit.signals["attention"] for hit in hits]
    assert [hit.score for hit in reading.rank()] != [hit.score for hit in hits]


def test_threads_get_the_same_hits_as_one_caller(filled):
    queries = ["What is my dog called?", "Where do I work?"] * 4
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(filled.search, queries))
    assert together == [filled.search(query) for query in queries]
