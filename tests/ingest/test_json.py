"""JSON and JSON Lines files of messages, and memreattn's own export."""

import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memreattn import InputError
from memreattn.ingest import export_line, json_stream

CHAT = [{"role": "user", "content": "Café in Genève?"}, {"role": "assistant", "content": "Très bien"}]
TURNS = [{"from": "human", "value": "Café in Genève?"}, {"from": "gpt", "value": "Très bien"}]
SAID = [("user", "Café in Genève?"), ("assistant", "Très bien")]


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def said(messages):
    return [(message.role, message.content) for message in messages]


@pytest.mark.parametrize(
    "content",
    [
        CHAT,
        lines(*CHAT),
        lines(CHAT),
        {"messages": CHAT},
        {"conversations": TURNS},
        [{"id": "a", "conversations": TURNS}],
        {"conversations": [{"messages": CHAT}]},
        json.dumps(CHAT, indent=2),
        "".join(json.dumps(message, indent=2) for message in CHAT),
        [{"Role": message["role"].upper(), "Content": message["content"]} for message in CHAT],
        lines(*CHAT).replace("\n", "\r\n"),
        *(lines(*CHAT).encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
    ],
)
def test_every_layout_and_encoding_gives_the_same_messages(read, content):
    messages, skipped = read("no-extension", content)
    assert (said(messages), skipped) == (SAID, [])
    assert {message.time for message in messages} == {None}


@pytest.mark.parametrize("conversation", [{"conversations": TURNS}, CHAT])
def test_each_conversation_is_a_session(read, conversation):
    messages, _ = read("chats.jsonl", lines(conversation, conversation, conversation))
    assert len({message.id for message in messages}) == 6
    assert [message.session for message in messages[::2]] == [message.session for message in messages[1::2]]
    assert len({message.session for message in messages}) == 3


@pytest.mark.parametrize(
    "bad", ['{"role": "user", "content": "cut', '{"role":', '{"a": [1', "oops", '{"role": "user"}', "7"]
)
@pytest.mark.parametrize("line", [1, 500, 1000])
def test_one_bad_line_is_named_and_costs_no_others(read, bad, line):
    good = [json.dumps({"role": "user", "content": str(number)}) for number in range(999)]
    messages, skipped = read("chat.jsonl", "\n".join([*good[: line - 1], bad, *good[line - 1 :]]))
    assert [message.content for message in messages] == [str(number) for number in range(999)]
    assert [one.position for one in skipped] == [f"line {line}"]


def test_a_bad_item_of_a_list_is_named(read):
    messages, (skipped,) = read("chat.json", [CHAT[0], CHAT[0] | {"time": "soon"}, CHAT[1]])
    assert said(messages) == SAID
    assert skipped.position.startswith("item 2")
    assert "'soon'" in skipped.reason


def test_lone_surrogates_and_nuls_cost_no_other_text(read):
    messages, _ = read("chat.json", [{"role": "user", "content": "a\ud83dB \udc00 c" + "\0" * 10_000}])
    assert said(messages) == [("user", "a\ufffdB \ufffd c")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(CHAT * 600)[:-20], "ends in the middle"),
        (json.dumps({"messages": CHAT}, indent=2).replace('"assistant",', '"assistant"'), "line 9"),
        ({"type": "service_account", "private_key": "secret"}, "is not a message"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
    ],
    ids=["cut", "syntax", "other", "binary"],
)
def test_an_unreadable_file_changes_nothing(memory, save, content, cause):
    with pytest.raises(InputError, match=f"chat.json.*{cause}"):
        memory.add_file(save("chat.json", content))
    assert memory.messages() == []


def test_a_missing_file_is_named(memory, tmp_path):
    with pytest.raises(InputError, match=r"absent\.json: No such file"):
        memory.add_file(tmp_path / "absent.json")


def test_an_old_history_keeps_its_dates_and_the_day_where_it_was_said(memory, save):
    times = ["2023-05-08T23:30:00-07:00", "2023-05-06 12:00", 1683000000000, None]
    memory.add_file(save("chat.json", [{"role": "user", "content": "x", "timestamp": time} for time in times]))
    unix, naive, undated, zoned = sorted(memory.messages(), key=lambda m: m.time or datetime(2023, 5, 8, tzinfo=UTC))
    assert unix.time == datetime(2023, 5, 2, 4, tzinfo=UTC)
    assert naive.time == datetime(2023, 5, 6, 12).astimezone()
    assert zoned.time.isoformat() == times[0]
    assert undated.time is None


def test_an_export_comes_back_exactly(memory, save):
    memory.add([{"role": "Critic", "content": "a\r\n\x1b[31m\u2028", "metadata": {"n": [1, None]}}, ""], session="s")
    memory.add_document("Page one\f", title="Notes", id="d1")
    memory.add_file(save("chat.json", CHAT))
    exported = "".join(export_line(message) + "\n" for message in memory.messages())
    other = memory.for_user("other")
    other.add_file(save("export.jsonl", exported))
    assert other.messages() == memory.messages()
    assert memory.add_file(save("export.jsonl", exported)).unchanged == 5


def test_an_export_from_a_newer_version_is_refused(read):
    with pytest.raises(InputError, match="Upgrade memreattn"):
        read("export.jsonl", {"memreattn": 2, "role": "user", "content": "x"})


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
)


@given(st.lists(VALUES, max_size=6), st.integers(1, 40), st.sampled_from([None, 1]), st.booleans())
def test_streaming_agrees_with_json_loads_wherever_the_blocks_end(items, block, indent, is_wrapped):
    records = [{"item": item} for item in items] if is_wrapped else items
    whole = {"padding": "x" * 200, "all": [*records, {"item": 0}]} if is_wrapped else records
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_BLOCK", block)
        found = json_stream.json_records(io.StringIO(json.dumps(whole, indent=indent)), lambda item: True)
        assert [record.value for record in found] == (whole["all"] if is_wrapped else records)
