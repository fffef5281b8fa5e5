from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memreattn.retrieval.periods import period_in

WEDNESDAY = date(2024, 3, 13)


@pytest.mark.parametrize(
    ("said", "first", "last"),
    [
        ("on 7 May, 2023", "2023-05-07", "2023-05-07"),
        ("on May 7th", "2023-05-07", "2023-05-07"),
        ("on 2022-12-31", "2022-12-31", "2022-12-31"),
        ("in February", "2024-02-01", "2024-02-29"),
        ("in March", "2024-03-01", "2024-03-31"),
        ("last March", "2023-03-01", "2023-03-31"),
        ("last summer", "2023-06-01", "2023-08-31"),
        ("this winter", "2023-12-01", "2024-02-29"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("two weeks ago", "2024-02-25", "2024-03-02"),
        ("3 days ago", "2024-03-10", "2024-03-10"),
        ("yesterday", "2024-03-12", "2024-03-12"),
        ("last Wednesday", "2024-03-06", "2024-03-06"),
        ("last weekend", "2024-03-09", "2024-03-10"),
        ("the day before yesterday", "2024-03-11", "2024-03-11"),
        ("in the week before 3 Sept 2023", "2023-09-03", "2023-09-03"),
        ("last winter", "2023-12-01", "2024-02-29"),
        ("last week", "2024-03-04", "2024-03-10"),
        ("last month", "2024-02-01", "2024-02-29"),
        ("this year", "2024-01-01", "2024-03-13"),
        ("in the past two months", "2024-01-13", "2024-03-13"),
    ],
)
def test_the_days_meant(said, first, last):
    assert [*map(str, period_in(f"What did I cook {said}?", WEDNESDAY))] == [first, last]


@pytest.mark.parametrize(
    "query",
    [
        "May I ask who April is?",
        "What is order 2021?",
        "The last day of the trip?",
        "What is the name of Jan's dog?",
        "Who is the husband of June?",
        "Was I in April's flat?",
        "I think this may be my allergy",
        "What is planned for 20 March?",
        "What are my plans this summer?",
        "What did I cook before March 2023?",
        "What did I cook 1.5 years ago?",
        "What did I cook twenty-one days ago?",
    ],
)
def test_no_period_for_what_only_looks_like_one_or_lies_ahead(query):
    assert period_in(query, WEDNESDAY) is None


PIECES = "last this past in of ago few 0 31 999 2024 1900-13-40 february winter week years monday yesterday"


@given(st.lists(st.sampled_from(PIECES.split()), max_size=6).map(" ".join), st.dates())
def test_any_wording_gives_a_period_in_order_or_none(query, today):
    period = period_in(query, today)
    assert period is None or period.first <= period.last


@pytest.mark.parametrize(("when", "dish"), [("last March", "risotto"), ("two weeks ago", "ramen")])
def test_a_period_is_favoured_and_the_rest_is_still_found(memory, when, dish):
    days = {"2023-03-10": "risotto", "2023-08-01": "goulash", "2024-01-18": "ramen", "2024-01-31": "paella"}
    memory.add([{"role": "user", "content": f"I cooked {each} tonight.", "time": day} for day, each in days.items()])
    hits = memory.search(f"What did I cook {when}?", now="2024-02-01")
    assert dish in hits[0].text and len(hits) == len(days)


def test_last_winter_is_not_the_one_under_way():
    assert period_in("How was last winter?", date(2025, 1, 15)).first == date(2023, 12, 1)


def test_of_a_thing_said_often_the_time_in_the_period_comes_first(memory):
    for month in 1, 3, 5, 7, 9:
        memory.add("I went swimming at the pool.", time=f"2024-0{month}-05")
    assert memory.search("Did I go swimming in March?", now="2024-10-01")[0].time.month == 3
