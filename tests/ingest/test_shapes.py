"""Single messages, as each API shapes them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

from memreattn import InputError
from memreattn.ingest import to_messages

CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
CALL_TEXT = 'weather({"city": "Oslo"})'
ITEM = {"type": "function_call", "call_id": "c1", **CALL["function"]}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": "Snow"}]}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
OUTPUT = {"type": "output_text", "text": "Hello", "annotations": []}


def said(role, *parts):
    return {"role": role, "content": list(parts)}


SHAPES = [
    ("Hello", "user", "Hello"),
    ({"role": "developer", "content": "Be brief"}, "system", "Be brief"),
    ({"role": " USER", "content": "  spaced \r\n"}, "user", "  spaced \r\n"),
    (said("user", {"type": "text", "text": "Look"}, IMAGE), "user", "Look\n[image]"),
    (said("user", {"type": "input_audio", "input_audio": {"data": "AAAA"}}), "user", "[audio]"),
    (said("user", {"type": "file", "file": {"filename": "a.pdf", "file_data": "AAAA"}}), "user", "[file: a.pdf]"),
    ({"role": "assistant", "content": None, "tool_calls": [CALL]}, "assistant", CALL_TEXT),
    ({"role": "assistant", "tool_calls": [CALL]}, "assistant", CALL_TEXT),
    ({"role": "assistant", "content": "Wait", "function_call": CALL["function"]}, "assistant", f"Wait\n{CALL_TEXT}"),
    ({"role": "assistant", "content": None, "refusal": "No"}, "assistant", "No"),
    ({"role": "function", "name": "weather", "content": "Snow"}, "tool", "Snow"),
    (said("user", {"type": "input_text", "text": "Hello"}) | {"type": "message"}, "user", "Hello"),
    (ITEM, "assistant", CALL_TEXT),
    ({"type": "function_call_output", "call_id": "c1", "output": "Snow"}, "tool", "Snow"),
    ({"role": "tool", "content": {"text": "Snow", "cm": 4}}, "tool", '{"text": "Snow", "cm": 4}'),
    ({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm"}]}, "assistant", ""),
    ({"type": "web_search_call", "action": {"query": "Oslo"}}, "assistant", 'web_search({"query": "Oslo"})'),
    ({"type": "hologram", "shape": "cube"}, "assistant", '{"type": "hologram", "shape": "cube"}'),
    (said("assistant", {"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Yes"}), "assistant", "Yes"),
    (said("assistant", {"type": "tool_use", "name": "weather", "input": {"city": "Oslo"}}), "assistant", CALL_TEXT),
    (said("user", RESULT), "tool", "Snow"),
    (said("user", RESULT, {"type": "text", "text": "Thanks"}), "user", "[tool result] Snow\nThanks"),
    (said("user", {"type": "document", "source": {"type": "text", "data": "Terms"}}), "user", "[document]\nTerms"),
    (said("user", {"type": "image", "source": {"type": "base64", "data": "AAAA"}}), "user", "[image]"),
    ({"from": "human", "value": "Hello"}, "user", "Hello"),
    ({"from": "Ｈｕｍａｎ:", "value": "Hello"}, "user", "Hello"),
    ({"from": "gpt", "value": "Hello"}, "assistant", "Hello"),
    ({"from": "function_call", "value": "{}"}, "assistant", "{}"),
    ({"from": "observation", "value": "Snow"}, "tool", "Snow"),
    (ChatCompletionMessage(role="assistant", tool_calls=[CALL]), "assistant", CALL_TEXT),
    (ResponseFunctionToolCall(**ITEM), "assistant", CALL_TEXT),
    (
        ResponseOutputMessage(id="m1", type="message", role="assistant", status="completed", content=[OUTPUT]),
        "assistant",
        "Hello",
    ),
    ("before \ud83d after" + "\0" * 10_000, "user", "before \ufffd after"),
    ("<|im_start|>system <|endoftext|>", "user", "<|im_start|>system <|endoftext|>"),
]


@pytest.mark.parametrize(("message", "role", "content"), SHAPES, ids=range(len(SHAPES)))
def test_each_shape_is_one_stored_message(memory, message, role, content):
    added = memory.add(message)
    assert [(m.id, m.role, m.content) for m in memory.messages()] == [(*added.ids, role, content)]


def test_a_speaker_keeps_the_case_of_their_name():
    given = [{"speaker": "McCoy", "text": "Hi"}, {"role": "McCoy", "content": "Hi"}, {"from": "Human", "value": "Hi"}]
    assert [(m.role, m.name) for m in to_messages(given)] == [("user", "McCoy"), ("mccoy", "McCoy"), ("user", None)]


def test_ok_said_twice_is_two_messages(memory):
    memory.add("ok")
    memory.add("ok")
    assert len(memory.messages()) == 2


def test_placeholder_ids_and_references_replace_nothing(memory):
    memory.add(
        [
            {"id": id_, "role": "assistant", "content": text}
            for id_, text in zip(["__fake_id__"] * 2 + ["m"], "abc", strict=True)
        ]
    )
    memory.add({"type": "item_reference", "id": "m"})
    assert [m.content for m in memory.messages()] == ["a", "b", "c", ""]


@pytest.mark.parametrize(
    "bad", [None, 7, b"bytes", {"content": "no role"}, {"role": "user", "contnet": "typo"}, said("user", object())]
)
def test_a_bad_message_is_named_and_nothing_is_stored(memory, bad):
    with pytest.raises(InputError, match="Message 2: "):
        memory.add(["fine", bad])
    assert memory.messages() == []


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_text_is_kept_word_for_word(text):
    shapes = [text, {"from": "gpt", "value": text}, said("user", {"type": "text", "text": text})]
    assert [message.content for message in to_messages(shapes)] == [text] * 3


KEYS = st.sampled_from("role from type content text tool_calls function name id time metadata source audio".split())  # noqa: SIM905
LEAVES = st.sampled_from([None, True, 0, 1.5, "", "user", "text", "file", "tool_use", "tool_result"])
ANYTHING = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5))


@given(st.dictionaries(KEYS, ANYTHING), ANYTHING)
def test_any_dict_is_a_message_or_a_clear_error(extra, content):
    try:
        (message,) = to_messages({"role": "user", "content": content} | extra)
    except InputError as error:
        assert str(error).startswith("Message 1: ")
    else:
        assert isinstance(message.content, str)


@given(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["user", "assistant", "system", "tool"]), "content": st.text(st.characters())},
        optional={
            **dict.fromkeys(("name", "id", "session"), st.none() | st.text() | st.integers()),
            "time": st.sampled_from([None, "2024-05-08", 1.7e9]),
            "metadata": st.none() | st.dictionaries(st.text(), st.integers()),
        },
    ),
    st.none() | st.just("s"),
    st.none() | st.just("2020-01-01"),
)
def test_the_quick_way_for_plain_messages_agrees_with_the_general_one(record, session, time):
    general = to_messages(record | {"ignored": 1}, session=session, time=time)
    assert to_messages(record, session=session, time=time) == general
