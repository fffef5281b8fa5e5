"""Adding a file again, a copy of it, a later version, or another file in its place."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memreattn import InputError, Memory

NOTES = "Buy tea\nCall Ana\nFix the gate\n"


class Library:
    def __init__(self):
        self.memory = Memory(":memory:")
        self.stored = self.memory.messages

    def add(self, path, session=None):
        added = self.memory.add_file(path, session=session)
        return added.added, added.replaced, added.unchanged

    def texts(self):
        return [message.content for message in self.stored()]


@pytest.fixture
def library():
    opened = Library()
    yield opened
    opened.memory.close()


def plain(*texts):
    return [{"role": "user", "content": text} for text in texts]


def numbered(*texts):
    return [message | {"id": n, "session": "1"} for n, message in enumerate(plain(*texts), start=1)]


def sharegpt(*texts):
    return [{"conversations": [{"from": "human", "value": text} for text in texts]}]


each_layout = pytest.mark.parametrize("chat", [plain, numbered, sharegpt])


@each_layout
@pytest.mark.parametrize("name", ["chat.json", "chat (1).json", "elsewhere/renamed.txt"])
def test_a_copy_adds_nothing_and_a_longer_one_only_its_new_turns(library, save, chat, name):
    assert library.add(save("chat.json", chat("ok", "Hi", "ok"))) == (3, 0, 0)
    assert library.add(save(name, chat("ok", "Hi", "ok"))) == (0, 0, 3)
    assert library.add(save(name, chat("ok", "Hi", "ok", "ok"))) == (1, 0, 3)
    assert library.add(save("third.json", chat("ok", "Hi", "ok", "ok", "Bye"))) == (1, 0, 4)
    assert library.texts() == ["ok", "Hi", "ok", "ok", "Bye"]
    assert len({message.session for message in library.stored()}) == 1


@each_layout
@pytest.mark.parametrize("name", ["chat.json", "other.json"])
def test_a_different_file_keeps_all_messages_even_at_the_same_path(library, save, chat, name):
    library.add(save("chat.json", chat("Hi", "Cats", "Purr")))
    library.add(save("chat.json", chat("Hi", "Cats", "Purr", "ok", "Yes", "No")))
    assert library.add(save(name, chat("Hi", "Dogs", "ok", "Bark"))) == (4, 0, 0)
    assert len({message.session for message in library.stored()}) == 2


def test_a_corrected_record_with_an_id_replaces_its_message(library, save):
    library.add(save("chat.json", numbered("Hi", "Teh cat", "Bye")))
    assert library.add(save("chat.json", numbered("Hi", "The cat", "Bye"))) == (0, 1, 2)
    assert library.texts() == ["Hi", "The cat", "Bye"]


def test_mending_a_bad_record_adds_only_that_one(library, save):
    library.add(save("chat.json", [{"role": "user"}, *plain("b", "c")]))
    assert library.add(save("chat.json", plain("a", "b", "c"))) == (1, 0, 2)


def test_a_conversation_put_first_does_not_repeat_the_others(library, save):
    library.add(save("chats.json", sharegpt("Cats", "ok")))
    assert library.add(save("chats.json", sharegpt("Dogs", "ok") + sharegpt("Cats", "ok"))) == (2, 0, 2)


def test_a_log_that_drops_its_oldest_lines_repeats_none(library, save):
    log = [{"role": "user", "content": "ok", "time": 1715178600 + second} for second in range(6)]
    library.add(save("log.json", log[:4]))
    assert library.add(save("log.json", log[3:])) == (2, 0, 1)


def test_one_id_used_twice_in_a_file_loses_nothing(library, save):
    library.add(save("chat.json", [{"id": id_, "role": "user", "content": "x"} for id_ in ("1", "1", "1#2")]))
    assert len(library.texts()) == 3


def test_an_edited_document_replaces_its_old_version_and_a_different_one_does_not(library, save):
    library.add(save("notes.md", NOTES))
    assert library.add(save("notes (1).md", NOTES)) == (0, 0, 1)
    assert library.add(save("notes.md", NOTES.replace("tea", "milk"))) == (0, 1, 0)
    assert library.add(save("notes (1).md", NOTES)) == (1, 0, 0)
    assert library.add(save("notes.md", "A poem")) == (1, 0, 0)
    assert library.texts() == [NOTES.replace("tea", "milk"), NOTES, "A poem"]


def test_an_export_under_another_name_changes_nothing(library, save):
    export = [{"uuid": "c", "chat_messages": [{"uuid": "1", "sender": "human", "text": "Hi"}]}]
    first = save("export.zip", {"conversations.json": export})
    library.add(first)
    assert library.add(save("conversations.json", export)) == (0, 0, 1)
    assert library.stored()[0].source == str(first)


def test_a_given_session_goes_to_messages_without_one(library, save):
    library.add(save("chat.json", plain("a") + numbered("b")), session="mine")
    assert [message.session.split("@")[0] for message in library.stored()] == ["mine", "1"]


@given(st.lists(st.tuples(st.sampled_from("xy"), st.lists(st.sampled_from("abc"), min_size=1, max_size=5)), max_size=5))
def test_no_import_removes_a_message_and_none_is_added_twice(tmp_path_factory, imports):
    library, folder = Library(), tmp_path_factory.mktemp("imports")
    for name, texts in imports:
        before = {(message.id, message.content) for message in library.stored()}
        (folder / name).write_text("role,text\n" + "".join(f"user,{text}\n" for text in texts))
        library.add(folder / name)
        assert before <= {(message.id, message.content) for message in library.stored()}
        assert all(library.texts().count(text) >= texts.count(text) for text in texts)
        assert library.add(folder / name) == (0, 0, len(texts))
    library.memory.close()


def test_an_import_is_undone_by_its_file_folder_or_zip(memory, save, monkeypatch):
    folder = save("notes/a.md", "A").parent
    save("notes/deep/b.md", "B")
    for path in (folder, save("notes-2/a.md", "C"), save("old.zip", {"d.md": "D"}), save("chat.json", plain("E"))):
        memory.add_file(path)
    with pytest.raises(InputError, match="Several sources"):
        memory.forget(source="a.md")
    assert memory.forget(source="files") == 0
    monkeypatch.chdir(folder)
    assert memory.forget(source="") == 0
    assert [memory.forget(source=source) for source in (folder, "old.zip", "chat.json")] == [2, 1, 1]
    assert [message.content for message in memory.messages()] == ["C"]


def test_an_imported_session_is_read_by_its_own_name_and_forgotten_by_its_whole_name(memory, save):
    memory.add_file(save("chat.json", [{"role": "user", "content": "imported", "session": "trip"}]))
    memory.add("another's", session="trip@mail.com")
    [imported] = memory.messages(session="trip")
    assert imported.content == "imported"
    with pytest.raises(InputError, match=imported.session):
        memory.forget(session="trip")
    assert memory.forget(session=imported.session) == 1
