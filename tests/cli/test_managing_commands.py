import sqlite3
from contextlib import closing
from pathlib import Path

import pytest


def test_list_shows_sessions_times_and_ids(cli, stored):
    assert cli("list", "--session", "home", "--last", 1).out == (
        "Session home\nuser · 2024-06-10 18:05 · id m3\n   The rent is 900 euros.\n"
    )


def test_list_says_when_it_shortens(cli, contents):
    cli("add", "-", stdin="word " * 999 + "end")
    assert "… (4,998 characters in all)" in cli("list").out
    assert contents()[0].endswith("end")


def test_an_empty_result_says_why_on_stderr(cli, stored):
    assert cli("list", "--json", "--user", "bob")[:2] == (0, "[]\n")
    assert "Nothing is stored for the user 'bob'" in cli("list", "--user", "bob").err
    assert "matches the options" in cli("list", "--session", "work").err


def test_export_piped_to_add_loses_nothing(cli, stored, chat_file):
    cli("add", chat_file, "-", stdin="Ein Dokument: 成语 \u2028 \x1b[31m")
    assert cli("add", "-", "--store", "copy.db", stdin=cli("export").out).status == 0
    assert cli("list", "--json", "--store", "copy.db").json == cli("list", "--json").json
    assert len(cli("list", "--json").json) == 9


@pytest.mark.parametrize("store", ["sub/typo.db", "sqlite:///sub/typo.db"])
@pytest.mark.parametrize("command", ["list", "export", "warm", "search dog", "ask dog", "forget --everything --yes"])
def test_a_mistyped_store_is_not_created(cli, command, store):
    ran = cli(*command.split(), "--store", store)
    assert (ran.status, ran.out) == (1, "")
    assert "There is no store at" in ran.err
    assert not Path("sub").exists()


def test_an_option_wins_over_its_variable(cli, stored, contents, monkeypatch):
    monkeypatch.setenv("MEMREATTN_USER", "bob")
    assert contents() == []
    assert contents("--user", "default") == stored


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--id m0 --id m2", [1, 3]),
        ("--session pets", [2, 3]),
        ("--session pets --session home", []),
        ("--before 2024-06-01", [2, 3]),
        ("--where n=3", [0, 1, 2]),
        ("--session pets --where n=3", [0, 1, 2, 3]),
        ("--session=", [0, 1, 2, 3]),
        ("--everything --yes", []),
    ],
)
def test_forget_removes_what_is_named_and_no_more(cli, stored, contents, options, kept):
    assert cli("forget", *options.split(), "--json").json == {"forgotten": 4 - len(kept), "scrub_pending": False}
    assert contents() == [stored[n] for n in kept]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--yes", "Say what to forget"),
        ("--everything --yes --session pets", "Say what to forget"),
        ("--where n", "KEY=VALUE"),
        ("--where n=1 --where n=2", "twice"),
        ("--before yesterday", "not a time"),
    ],
)
def test_an_unclear_forget_removes_nothing(cli, stored, contents, options, cause):
    ran = cli("forget", *options.split())
    assert (ran.status, ran.out) == (1, "")
    assert cause in ran.err
    assert contents() == stored


@pytest.mark.parametrize(("reply", "left"), [("", 4), ("\n", 4), ("no\n", 4), ("y\n", 0), ("YES\n", 0)])
def test_forgetting_everything_asks_first(cli, stored, contents, reply, left):
    ran = cli("forget", "--everything", stdin=reply)
    assert "Forget 4 messages" in ran.err
    assert (ran.status, len(contents())) == (1 if left else 0, left)


def test_forget_says_when_the_text_is_still_in_the_files(cli, chat_file):
    cli("add", chat_file, "--store", "busy.db")
    with closing(sqlite3.connect("busy.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM messages").fetchone()
        ran = cli("forget", "--source", chat_file, "--store", "busy.db")
    assert ran.out == "Forgot 4 messages.\n"
    assert "may still be in the store's files" in ran.err
    assert cli("forget", "--source", chat_file, "--store", "busy.db").err == ""
    assert not any(b"Biscuit" in path.read_bytes() for path in Path().glob("busy.db*"))
