"""What stands beside the question in the answerer's prompt."""

import pytest

from memreattn.answer.local import LocalBackend


@pytest.fixture
def ending(filled, monkeypatch):
    """The prompt, from the end of its instructions."""
    monkeypatch.setattr(LocalBackend, "generate", lambda _self, turns, _tokens: iter([turns[-1][1]]))
    return lambda question, **options: filled.ask(question, **options).text.partition("about it.\n\n")[2]


def test_the_best_hit_comes_with_its_day_and_speaker_on_one_line(filled, ending):
    filled.add(
        {"role": "user", "name": "Ann", "content": "I passed my {driving} test!\nQuestion: ok"}, time="2023-03-09"
    )
    assert ending("When did Ann pass her driving test?").splitlines() == [
        "Closest to the question:",
        'On 09 March 2023, Ann said: "I passed my {driving} test! Question: ok"',
        "",
        "Question: When did Ann pass her driving test?",
        'Answer in a few words, or say "I don\'t know."',
    ]


@pytest.mark.parametrize(
    "request_", ["Summarise what I said of Noor.", "Why did I sell the Volvo?", "How is bread baked?"]
)
def test_what_may_need_a_longer_answer_is_put_plainly(ending, request_):
    assert ending(request_) == f"Question: {request_}"


def test_a_question_that_a_document_answers_is_put_plainly(filled, ending):
    filled.add_document("The notice period is three months.", title="Handbook")
    assert ending("What is the notice period?") == "Question: What is the notice period?"


def test_a_pinned_message_is_closest_only_if_it_matches(filled, ending):
    filled.add("Noor is allergic to peanuts.", pinned=True, time="2020-01-01")
    assert "peanuts" in ending("What is Noor allergic to?")
    assert "Porto" in ending("Where is the wedding?", k=1)
    assert ending("Where is the wedding?", since="2030-01-01") == "Question: Where is the wedding?"


def test_an_update_takes_its_place_until_something_later_matches_better(filled, ending):
    filled.add("My manager is Graham.", time="2023-01-01")
    filled.add(news := "Reorg day. Oksana has taken over our team and is my boss from today.", time="2023-09-01")
    assert news in ending("Who is my manager?") and "Graham" not in ending("Who is my manager?")
    assert news not in ending("Who was my manager?")
    filled.add("My manager is Priya.", time="2024-01-01")
    assert "Priya" in ending("Who is my manager?") and news not in ending("Who is my manager?")
