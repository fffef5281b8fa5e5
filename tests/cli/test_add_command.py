import json
from pathlib import Path

import pytest

from memreattn import Skipped
from memreattn.cli.importing import Outcome, show_left_out


def test_add_says_what_was_new_replaced_and_already_there(cli, chat_file):
    Path("notes.md").write_text("Tea\nMilk\nFirst draft.")
    assert cli("add", "chat.jsonl", "notes.md") == (0, "chat.jsonl: 4 added\nnotes.md: 1 added\n", "")
    Path("notes.md").write_text("Tea\nMilk\nSecond draft.")
    again = cli("add", "chat.jsonl", "notes.md")
    assert again.out == "chat.jsonl: 0 added, 4 already there\nnotes.md: 0 added, 1 replaced\n"


def test_add_as_json(cli, chat_file):
    outcome = {"path": "chat.jsonl", "added": 4, "replaced": 0, "unchanged": 0, "skipped": [], "error": None}
    assert cli("add", "chat.jsonl", "--json").json == [outcome]


def test_a_mistyped_file_changes_nothing(cli, chat_file):
    ran = cli("add", chat_file, "chta.jsonl", "--store", "new.db")
    assert (ran.status, ran.out) == (1, "")
    assert "no file or folder 'chta.jsonl'" in ran.err
    assert not Path("new.db").exists()


def test_a_bad_file_fails_the_command_but_not_the_next_file(cli, chat_file, contents):
    Path("bad.json").write_text("[{")
    ran = cli("add", "bad.json", chat_file)
    assert ran.status == 1
    assert "bad.json" in ran.err
    assert len(contents()) == 4


def test_a_folder_is_read_without_hidden_or_unreadable_files(cli, contents):
    for name, text in {"a.md": "one", "sub/b.txt": "two", ".git/c.txt": "no", ".d.txt": "no", "bad.json": "[{"}.items():
        Path("notes", name).parent.mkdir(parents=True, exist_ok=True)
        Path("notes", name).write_text(text)
    ran = cli("add", "notes")
    assert (ran.status, ran.out) == (0, "notes: 2 added, 3 left out\n")
    assert "Left out bad.json" in ran.err
    assert contents() == ["one", "two"]


def test_from_an_empty_folder_is_an_error(cli):
    Path("empty").mkdir()
    ran = cli("ask", "Anything?", "--from", "empty")
    assert ran.status == 1
    assert "no messages or documents in empty" in ran.err


def test_stdin_never_duplicates_or_replaces_earlier_text(cli, contents):
    for text in ["[10:00] first note", "second note", "[10:00] first note"]:
        assert cli("add", "-", stdin=text).status == 0
    assert contents() == ["[10:00] first note", "second note"]
    assert not any(Path(message["source"]).exists() for message in cli("list", "--json").json)


def test_what_came_from_stdin_is_forgotten_by_the_name_shown(cli):
    name = cli("add", "-", "--json", stdin="a note").json[0]["path"]
    assert cli("forget", "--source", name).out == "Forgot 1 message.\n"


MESSAGES = [{"role": "user", "content": "one"}, {"role": "assistant", "content": "two"}]


@pytest.mark.parametrize(
    "text", ["\n".join(map(json.dumps, MESSAGES)), json.dumps(MESSAGES), "\ufeff" + json.dumps(MESSAGES, indent=2)]
)
def test_json_on_stdin_is_messages(cli, contents, text):
    assert cli("add", "-", stdin=text).status == 0
    assert contents() == ["one", "two"]


def test_empty_stdin_is_an_error(cli):
    ran = cli("add", "-", stdin="\n")
    assert ran.status == 1
    assert "Nothing came through the pipe" in ran.err


def test_much_that_is_left_out_is_summarised(capsys):
    skipped = [Skipped(f"line {n}", "it has no text") for n in range(1, 1001)]
    show_left_out(Outcome("f", skipped=skipped + [Skipped("somewhere", f"reason {n}") for n in range(10)]))
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "  Left out line 1; line 2; line 3 and 997 more: it has no text"
    assert lines[-1].startswith("  Left out 6 more for other reasons.")
    assert len(lines) == 6
