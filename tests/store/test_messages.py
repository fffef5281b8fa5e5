"""What is stored, for whom, and in which order."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memreattn import Memory
from memreattn.ingest import export_line

from .support import contents, found, is_sound, said

LOOK_ALIKES = ["foo", "foobar", "Foo", "foo ", "john_doe", "john-doe", "%", "_", "' OR ''='", "é", "e\u0301", "1", "01"]

labels = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1) | st.sampled_from(
    ["?", ":id", "%s", "%(user)s", "'", "\\", "__[A_", "__[POSTCOMPILE_param_1]"]
)


def test_users_that_look_alike_never_see_each_other(searchable):
    for user in LOOK_ALIKES:
        searchable.for_user(user).add(said(f"I am [{user}]", id="same"))
    for user in LOOK_ALIKES:
        assert contents(searchable.for_user(user)) == found(searchable.for_user(user)) == [f"I am [{user}]"]


def test_one_user_never_changes_the_scores_of_another(location, tiny):
    def scores():
        with Memory(location, user="foo", **tiny) as memory:
            memory.for_user("foobar").warm()
            return [(hit.text, hit.score) for hit in memory.search("red car")]

    with Memory(location, user="foo") as memory:
        memory.add(["I sold the red car.", "The bike is blue.", "A car passed."])
        alone = scores()
        memory.for_user("foobar").add(["red car"] * 50)
    assert scores() == alone


@pytest.mark.parametrize("user", ["foo", "john_doe", "%"])
def test_forgetting_a_user_takes_all_of_that_and_nothing_else(memory, user):
    for other in LOOK_ALIKES:
        memory.for_user(other).add("Hello.")
    memory.for_user(user).add([f"Message {number}" for number in range(1200)])
    assert memory.for_user(user).forget(everything=True) == 1201
    assert [other for other in LOOK_ALIKES if not memory.for_user(other).messages()] == [user]


def test_forgetting_more_ids_than_a_statement_has_parameters(memory):
    ids = memory.add(["one", "two", "three"]).ids
    assert memory.forget(ids=[*map(str, range(40_000)), *ids[:2]]) == 2
    assert contents(memory) == ["three"]


@given(labels)
def test_ids_and_sessions_stay_text(label):
    with Memory(":memory:") as memory:
        memory.add([said("this", id=label, session=label), said("that", id=label + "x", session=label + "x")])
        assert contents(memory, session=label) == ["this"]
        assert memory.forget(ids=label, session=label) == 1
        assert contents(memory) == ["that"]


def test_ok_said_twice_is_two_messages(memory):
    ids = memory.add(["ok", "ok"], time="2024-01-01").ids + memory.add("ok", time="2024-01-01").ids
    assert contents(memory) == ["ok"] * 3
    assert len(set(ids)) == 3


def test_an_id_added_again_does_nothing_or_replaces_in_place(memory):
    memory.add([said("first", id="a"), said("second", id="b")], session="s")
    before = memory.messages()
    again = memory.add(said("first", id="a"))
    assert (again.added, again.replaced, again.unchanged, memory.messages()) == (0, 0, 1, before)

    assert memory.add(said("changed", id="a")).replaced == 1
    assert [(m.content, m.time, m.session) for m in memory.messages()] == [
        ("changed", before[0].time, "s"),
        ("second", before[1].time, "s"),
    ]


@pytest.mark.parametrize("between", [0, 700])
def test_the_last_use_of_an_id_in_one_call_wins(memory, between):
    added = memory.add([said("old", id="a"), *["filler"] * between, said("new", id="a")])
    assert (added.added, added.replaced) == (between + 1, 1)
    assert contents(memory) == ["new", *["filler"] * between]


def test_mixed_zones_are_comparable_and_keep_the_day_where_it_was_said(memory):
    naive = datetime(2024, 5, 8, 12, tzinfo=UTC).astimezone().replace(tzinfo=None)
    memory.add(
        [
            said("Los Angeles", time="2024-05-08T18:00-07:00"),
            said("here", time=naive),
            said("Tokyo", time="2024-05-09T01:00+09:00"),
            said("Unix", time=datetime(2024, 5, 8, 20, tzinfo=UTC).timestamp()),
        ]
    )
    assert contents(memory) == ["here", "Tokyo", "Unix", "Los Angeles"]
    assert [message.time.day for message in memory.messages()[1::2]] == [9, 8]
    assert memory.forget(before="2024-05-08T20:00Z") == 2


def test_an_import_keeps_its_own_dates_and_can_be_undone(memory, tmp_path):
    for name in ("one", "two"):
        records = [said(f"{name} dated", id="1", time="2023-03-01T10:00Z"), said(f"{name} undated", id="2")]
        (tmp_path / f"{name}.json").write_text(json.dumps(records))
        memory.add_file(tmp_path / f"{name}.json")
    memory.add("live")
    assert memory.add_file(tmp_path / "one.json").unchanged == 2

    assert memory.forget(source=tmp_path / "one.json") == 2
    assert contents(memory) == ["two dated", "two undated", "live"]
    assert [message.time for message in memory.messages()[:2]] == [datetime(2023, 3, 1, 10, tzinfo=UTC), None]
    assert memory.forget(before="2999-01-01") == 2
    assert contents(memory) == ["two undated"]


@pytest.mark.parametrize("noise", ["\0" * 10_000, "\ud83d"], ids=["NULs", "surrogate"])
def test_the_rest_of_a_message_is_kept(searchable, location, noise):
    text = f"before {noise} after"
    searchable.add(said(text, id=text, name=text, session=text, metadata={text: text}))
    [kept] = found(searchable)
    assert kept.startswith("before ")
    assert kept.endswith(" after")
    assert is_sound(location)
    assert searchable.forget(ids=text, session=text) == 1


def test_export_then_add_gives_the_same_store(searchable, tmp_path, tiny):
    chat = [said("ok"), said("Dated.", time="2023-03-01T10:00+09:00"), said("ok"), said("ok")]
    (tmp_path / "chat.json").write_text(json.dumps(chat))
    searchable.add_file(tmp_path / "chat.json")
    searchable.add(["ok", "ok", said(" 成语\u2028\r\n\x1b ", name="Ann", metadata={"n": [1, 2.5, None]})], session="s")
    searchable.add(said("A late insert.", id="late", time="2020-01-01T00:00:00.000001-03:30"))
    searchable.add(said("A replacement.", id="late"))
    searchable.add_document("One page.\fAnother page.", title="Notes")
    exported = [export_line(message) for message in searchable.messages()]
    (tmp_path / "export.jsonl").write_text("\n".join(exported), "utf-8")

    with Memory(tmp_path / "copy.db", **tiny) as copy:
        copy.add_file(tmp_path / "export.jsonl")
        assert copy.messages() == searchable.messages()
        assert [export_line(message) for message in copy.messages()] == exported  # Equal times may differ in zone.
        assert copy.search("page", k=20) == searchable.search("page", k=20)
    assert searchable.add_file(tmp_path / "export.jsonl").unchanged == len(exported)
