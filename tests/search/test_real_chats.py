"""What a chatbot meets: echoes, repeats, changed facts, follow-ups and small talk."""

import json
import logging
from itertools import product

import pytest
import torch

from memreattn import InputError, Memory
from memreattn.index.terms import identifiers
from memreattn.index.wording import is_non_answer, is_small_talk, question_share
from memreattn.ingest import export_line

DOG = "What is my dog called?"


def exchange(question, reply, asker="user"):
    return [
        {"role": asker, "content": question},
        {"role": "assistant" if asker == "user" else "user", "content": reply},
    ]


def texts(hits):
    return [hit.text for hit in hits]


def test_the_fact_comes_before_its_echoes(filled):
    filled.add(exchange(DOG, "Sorry, I do not know.") * 3)
    hits = filled.search(DOG, k=99)
    assert hits[0].message_id == "dog"
    assert texts(hits[-3:]) == [DOG] * 3
    assert DOG not in filled.context(DOG).text


def test_a_question_asked_again_finds_the_reply_that_it_got(filled):
    filled.add(exchange("Which wine goes with trout?", "A dry Riesling.") + exchange("Thanks!", "You're welcome."))
    assert "A dry Riesling." in texts(filled.search("Which wine goes with trout?", k=2))


def test_a_question_and_its_reply_come_together(filled):
    filled.add(exchange("What is your cat's name?", "Pickle", asker="assistant"))
    assert filled.search("What is my cat called?")[0].text == "Pickle"
    assert texts(filled.context("What is my cat called?", k=1).hits) == ["What is your cat's name?", "Pickle"]


def variants(city):
    openings = ["", "By the way, ", "As I said, ", "Remember, ", "For the record, "]
    facts = [f"I live in {city}", f"my home is in {city}"]
    return [
        "".join(parts) for parts in product(openings, facts, [".", " these days.", ", you know.", "!", ", of course."])
    ]


def test_near_duplicates_compete_once_and_the_change_is_found(filled):
    filled.add([*variants("Berlin"), "I moved to Lisbon last week."])
    with Memory(filled.settings.store) as default:  # The fast preset's model overlooks what follows so many repeats.
        top = texts(default.search("Where do I live?"))
    assert "I moved to Lisbon last week." in top
    assert 1 <= sum("Berlin" in text for text in top) <= 2


def test_a_repeated_new_state_is_not_taken_for_a_repeat_of_the_old(filled):
    filled.add([*variants("Berlin")[:20], *variants("Lisbon")[:20]])
    top = " ".join(texts(filled.search("Where do I live?")))
    assert "Berlin" in top and "Lisbon" in top


@pytest.mark.parametrize(
    ("stored", "query", "kept"),
    [
        ([f"Order {number} was shipped." for number in range(88210, 88216)], "What happened to order 88212?", "88212"),
        ([f"My weight today is {kilos} kg." for kilos in (91, 88, 85, 83, 80)], "What was my highest weight?", "91"),
        (
            [
                {"role": "user", "name": name, "content": "I am allergic to peanuts."}
                for name in ("Ann", "Bob", "Cy", "Di")
            ],
            "What is Ann allergic to?",
            "Ann:",
        ),
        (["I don't eat meat."] * 3 + ["I eat meat."] * 5, "Do I eat meat?", "don't"),
        (["Wifi password is hunter2. What is the wifi password?"], "What is the wifi password?", "hunter2"),
        (["When I was ten I moved to Lisbon"], "Where did I grow up?", "Lisbon"),
        (
            ["The boiler was serviced in March."],
            "The boiler is banging, and I wonder about its service. " * 6 + "Any ideas?",
            "March",
        ),
    ],
)
def test_the_rules_drop_no_evidence_that_only_looks_like_noise(filled, stored, query, kept):
    filled.add(stored)
    assert kept in filled.context(query, k=5).text


def test_longer_turns_on_one_topic_are_not_repeats(filled):
    who, what = (
        ["My neighbour Ana", "Our old teacher", "A cousin from Leeds"],
        ["blue bowls", "tall vases", "tiny cups"],
    )
    how = ["on a borrowed wheel after work", "with river clay during the holidays"]
    filled.add([f"{a} showed me pottery class pieces: {b} made {c}." for a, b, c in product(who, what, how)])
    assert filled.read("What did I see?").shortlist.is_repeat.sum() == 0


def test_hundreds_of_repeats_compete_as_few_and_each_counts_when_asked_how_often(filled):
    filled.add(["I went to the gym."] * 450)
    assert texts(filled.search("What exercise do I get?")).count("I went to the gym.") <= 2
    assert texts(filled.search("How often did I go to the gym?")) == ["I went to the gym."] * 5


def test_assent_searches_for_the_offer_and_an_old_yes_is_not_the_recent_one(filled):
    filled.add(exchange("Are you allergic to penicillin?", "Yes", asker="assistant"))
    filled.add(recent := exchange("Is that all?", "Yes", asker="assistant"))
    assert "penicillin?\nuser: Yes" in filled.context("Am I allergic to penicillin?", k=2, history=recent).text
    offer = [{"role": "assistant", "content": "Shall I suggest a walk for your beagle?"}]
    assert "Biscuit" in filled.context("Yes please", history=offer).text


def test_a_long_paste_with_a_question_under_it_is_not_refused(filled):
    assert filled.search("ERROR 503 upstream timed out\n" * 2000 + DOG)[0].message_id == "dog"


def test_both_versions_of_a_changed_fact_come_back_in_time_order(filled):
    old, new = "I signed up for the Basic plan.", "I upgraded to Premium today."
    filled.add(old, time="2023-01-01")
    filled.add(new, time="2023-09-01")
    assert [text for text in texts(filled.context("Which plan am I on?", k=3).hits) if text in (old, new)] == [old, new]


def test_a_guessed_update_does_not_displace_the_answer(filled):
    filled.add(["I go swimming at Bramley Baths.", "I swam a full kilometre for the first time, what a change!"])
    assert "Bramley" in filled.search("Where do I go swimming?")[0].text


def test_no_update_is_sought_for_the_past_or_in_another_speakers_words(filled):
    def update(query):
        return filled.read(query).cues().get("update", torch.zeros(1)).max()

    filled.add({"role": "user", "name": "Ann", "content": "I live in Berlin."})
    filled.add({"role": "user", "name": "Bob", "content": "Just moved to Lisbon, and settled in."})
    assert update("Where do I live?") == 0
    filled.add({"role": "user", "name": "Ann", "content": "Just moved to Oslo, and settled in."})
    assert update("Where do I live?") > 0
    assert update("Where did I live before?") == update("Where do I live in 2021?") == 0


def test_a_follow_up_uses_the_recent_turns_and_a_change_of_topic_does_not(filled):
    recent = exchange("I should call my sister Noor.", "Good idea.")
    assert filled.search("When is that happening?", history=recent)[0].message_id == "sister"
    assert filled.search(DOG, history=recent)[0].message_id == "dog"
    assert filled.search("Where do I work?", history=recent)[0].message_id == "job"


@pytest.mark.parametrize("request_", [DOG, "Anyway, remind me of the name of my beagle."])
def test_a_question_after_much_chatter_is_searched_as_if_alone(filled, request_):
    chatter = "The piano in the hall needs tuning, and the bread went stale again. " * 20
    assert filled.search(chatter + request_)[0].message_id == "dog"


def test_an_identifier_finds_its_own_message(memory):
    memory.add([f"build-blue-{number} {'failed' if number % 3 else 'passed'}." for number in range(100, 160)])
    for number in 100, 116, 159:
        assert f"build-blue-{number}" in memory.search(f"What happened to build-blue-{number}?")[0].text


@pytest.mark.parametrize("turn", [DOG, "I am taking my beagle to the vet."])
def test_the_context_is_the_same_whether_the_turn_is_stored_before_or_after(filled, turn):
    before = filled.context(turn, k=1)
    filled.add([turn, {"role": "system", "content": " "}])
    assert before and filled.context(turn, k=1).text == filled.context(turn, k=1, history=[turn]).text == before.text


@pytest.mark.parametrize("turn", ["thanks!", "ok great, cheers", "What is the capital of Peru?"])
def test_with_nothing_relevant_the_context_is_empty_and_search_still_ranks(filled, turn):
    assert filled.context(turn).text == ""
    assert filled.ask(turn).text == "I don't know."
    assert len(filled.search(turn)) == 5
    with Memory(
        filled.settings.store, **filled.settings.model_dump(include={"preset", "answerer"}), min_relevance=0
    ) as lax:
        assert lax.context(turn)


@pytest.mark.parametrize("question", [DOG, "Where do I work?", "What did we talk about?", "What do you know about me?"])
def test_an_ordinary_question_keeps_its_context(filled, question):
    assert filled.context(question)


ALLERGY = "I am allergic to peanuts."


def test_a_pinned_message_is_in_every_context_once_and_within_the_budget(filled):
    filled.add(ALLERGY, pinned=True, time="2020-01-01")
    assert texts(filled.context("thanks!").hits) == [ALLERGY]
    assert texts(filled.context(DOG, max_tokens=30, since="2023-01-01").hits) == [ALLERGY]
    assert filled.context("What am I allergic to?").text.count(ALLERGY) == 1
    with pytest.raises(InputError, match="pinned messages do not fit"):
        filled.context(DOG, max_tokens=5)


def test_a_pin_survives_export_and_can_be_taken_off(memory, tmp_path):
    memory.add({"role": "user", "content": ALLERGY, "id": "allergy"}, pinned=True)
    (tmp_path / "export.jsonl").write_text(export_line(memory.messages()[0]))
    other = memory.for_user("other")
    other.add_file(tmp_path / "export.jsonl")
    assert other.messages()[0].pinned
    memory.add({"role": "user", "content": ALLERGY, "id": "allergy"})
    assert "pinned" not in json.loads(export_line(memory.messages()[0]))


def test_bm25_carries_text_that_the_embedder_cannot_read(filled):
    filled.add(["明天去超市买水果", "今天玩成语接龙游戏", "周末想去爬山", "Party 🎉", "Rain 🌧"])
    assert filled.search("成语接龙")[0].text == "今天玩成语接龙游戏"
    assert filled.search("🎉")[0].text == "Party 🎉"


GERMAN = [
    "Ich habe einen Beagle aus dem Tierheim geholt, er heißt Keks.",
    "Seit Februar arbeite ich als Apothekerin bei der Hafenklinik.",
    "Meine Schwester heiratet im September, und zwar mit großem Fest.",
    "Das alte Auto ist verkauft, jetzt fahre ich nur noch Fahrrad.",
]


def test_another_language_gets_one_message_naming_the_preset_that_reads_it(memory, caplog):
    memory.add(GERMAN * 3)
    with caplog.at_level(logging.WARNING, "memreattn"):
        memory.search("Was ist mein Beruf?")
        memory.add("Guten Morgen.")
        memory.search("Was ist mein Beruf?")
        with Memory(memory.settings.store, preset="multilingual", model=memory.settings.model) as multilingual:
            assert multilingual.search("Was ist mein Beruf?")[0].text == GERMAN[1]
    assert ['preset="multilingual"' in record.message for record in caplog.records] == [True]


def test_wording():
    assert [
        question_share(text) for text in ("Why?", "where do i live", "What a day!", "你好吗？", "Fine. Why?")
    ] == pytest.approx([1, 1, 0, 1, 4 / 9])
    assert [is_small_talk(text) for text in ("Thanks, that helps", "ok", "Good dog", "Is it good?", "no")] == [
        1,
        1,
        0,
        0,
        0,
    ]
    assert [is_non_answer(text) for text in ("I don’t know.", "I know: Biscuit.")] == [1, 0]
    assert identifiers("INV4432, build-blue-116 and 88213 in 2023, after a 10km run on a 3-day trip") == [
        "88213",
        "build-blue-116",
        "inv4432",
    ]
