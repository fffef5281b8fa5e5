"""ChatGPT's and Claude.ai's data exports."""

from datetime import UTC, datetime

import pytest

from memreattn import InputError

START = 1683556200


def node(parent, role, *parts, content=None, **message):
    content = content or {"content_type": "text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": START} | message}


def chatgpt(id_, *texts):
    roles = ("user", "assistant")
    mapping = {f"n{n}": node(f"n{n - 1}", roles[n % 2], text) for n, text in enumerate(texts)}
    return {"id": id_, "title": "Pets", "mapping": mapping, "current_node": f"n{len(texts) - 1}"}


def claude(id_, sender, text, **message):
    return {"uuid": id_, "sender": sender, "text": text, "created_at": "2024-03-01T10:00:00.000000Z"} | message


def test_chatgpt_keeps_what_the_person_saw(read):
    voice = [{"content_type": "audio_transcription", "text": "Thanks"}, {"content_type": "audio_asset_pointer"}]
    cited = 'A \ue200entity\ue202["breed","beagle","dog"]\ue201 bays.\ue200cite\ue202turn0search0\ue201'
    mapping = {
        "root": {"parent": None, "message": None, "children": None},
        "hidden": node("root", "system", "Rules", metadata={"is_visually_hidden_from_conversation": True}),
        "first try": node("hidden", "user", "I have a cat"),
        "edit": node("hidden", "user", "I have a dog", metadata=None),
        "thoughts": node("edit", "assistant", content={"content_type": "thoughts", "thoughts": []}),
        "recap": node("thoughts", "assistant", content={"content_type": "reasoning_recap", "content": "2 s"}),
        "call": node("recap", "assistant", "search('dog')", recipient="web"),
        "output": node("call", "tool", content={"content_type": "execution_output", "text": "42"}),
        "reply": node("output", "assistant", cited, recipient="all"),
        "voice": node("reply", "user", *voice, create_time=None),
    }
    messages, skipped = read("conversations.json", [{"id": "c", "mapping": mapping, "current_node": "voice"}])
    assert [(m.role, m.content) for m in messages] == [
        ("user", "I have a dog"),
        ("tool", "42"),
        ("assistant", "A beagle bays."),
        ("user", "Thanks\n[audio]"),
    ]
    assert (messages[0].time, messages[-1].time) == (datetime(2023, 5, 8, 14, 30, tzinfo=UTC), None)
    assert {one.position.split("message ")[1] for one in skipped} == {
        "hidden",
        "first try",
        "thoughts",
        "recap",
        "call",
    }


def test_chatgpt_conversations_with_missing_parts_cost_no_others(read):
    no_current = chatgpt("a", "Hello", "Old") | {"current_node": None, "title": None}
    no_current["mapping"]["new"] = node("n0", "assistant", "New", create_time=START + 9)
    loop = {"id": "b", "mapping": {"x": node("x", "user", "Loop")}}
    private = chatgpt("c", "Secret") | {"is_do_not_remember": True}
    conversations = [no_current, loop, private, {"id": "d", "mapping": None}, {"id": "e", "mapping": [1]}]
    messages, skipped = read("conversations.json", conversations)
    assert [message.content for message in messages] == ["Hello", "New", "Loop"]
    assert [one.position[:6] for one in skipped] == ["item 1", "item 3", "item 4", "item 5"]


@pytest.mark.parametrize("size", [10, 2_000_000])
def test_conversations_may_be_under_a_key(read, size):
    conversations = [chatgpt("a", "x" * size), chatgpt("b", "Hello")]
    messages, skipped = read("conversations.json", {"version": 2, "conversations": conversations})
    assert ([m.id for m in messages], skipped) == (["chatgpt:a:n0", "chatgpt:b:n0"], [])


def test_a_nested_zip_in_parts_gives_only_its_conversations(read, save):
    parts = {"conversations-001.json": [chatgpt("b", "Two")], "conversations-000.json": [chatgpt("a", "One")]}
    inner = save("inner.zip", parts | {"chat.html": "<html><body>One Two</body></html>"})
    messages, skipped = read("export.zip", {"Activity/Conversations.zip": inner.read_bytes()})
    assert [message.content for message in messages] == ["One", "Two"]
    assert {message.source for message in messages} == {str(inner.with_name("export.zip"))}
    assert [one.position for one in skipped] == ["Activity/Conversations.zip/chat.html"]


def test_the_same_or_a_newer_export_under_another_name_adds_only_new_turns(memory, save):
    memory.add_file(save("export.zip", {"conversations.json": [chatgpt("a", "ok", "ok")]}))
    assert memory.add_file(save("export (1).zip", {"conversations.json": [chatgpt("a", "ok", "ok")]})).added == 0
    memory.add_file(save("newer.json", [chatgpt("b", "ok"), chatgpt("a", "ok", "ok", "More")]))
    assert sorted(message.content for message in memory.messages()) == ["More", "ok", "ok", "ok"]


def test_a_damaged_export_changes_nothing(memory, save):
    export = save("export.zip", {"conversations-000.json": [chatgpt("a", "One")], "conversations-001.json": '[{"id": '})
    with pytest.raises(InputError, match=r"conversations-001\.json"):
        memory.add_file(export)
    with pytest.raises(InputError, match="incomplete ZIP"):
        memory.add_file(save("cut.zip", export.read_bytes()[:-40]))
    assert memory.messages() == []


def test_claude_prefers_blocks_and_keeps_attachments(read):
    attachment = {"file_name": "lease.txt", "extracted_content": "Rent is 900"}
    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "It is 900"}]
    turns = [
        claude("1", "human", "My rent?", attachments=[attachment]),
        claude("2", "assistant", "Hmm It is", content=blocks),
    ]
    messages, _ = read("conversations.json", [{"uuid": "c", "name": "Rent", "chat_messages": turns}])
    assert [(m.id, m.role, m.content) for m in messages] == [
        ("claude:c:1", "user", "My rent?\n[file: lease.txt]\nRent is 900"),
        ("claude:c:2", "assistant", "It is 900"),
    ]
    assert (messages[0].time, messages[0].metadata) == (datetime(2024, 3, 1, 10, tzinfo=UTC), {"conversation": "Rent"})


def test_claude_follows_the_latest_branch(read):
    turns = [
        claude("1", "human", "Question", parent_message_uuid="00000000-0000-4000-8000-000000000000"),
        claude("2", "assistant", "First try", parent_message_uuid="1"),
        claude("3", "assistant", "Second try", parent_message_uuid="1"),
    ]
    messages, (skipped,) = read("conversations.json", [{"uuid": "c", "chat_messages": turns}])
    assert [message.content for message in messages] == ["Question", "Second try"]
    assert skipped.position.endswith("message 2")


def test_a_manifest_of_download_links_says_so(read):
    with pytest.raises(InputError, match="download links"):
        read("manifest.json", {"total_files": 1, "data_files": [{"export_url": "https://example.com/1"}]})
