import socket
from pathlib import Path

import pytest

QUESTION = "What is my beagle called?"


@pytest.fixture
def dead_server():
    """The options for a server that is down: a port of our own on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield "--answerer", "any", "--answerer-url", f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"


def test_search_shows_the_best_passage_first(cli, stored):
    assert cli("warm") == (0, "The index is up to date.\n", "")
    ran = cli("search", QUESTION, "-k", 1)
    byline, text = ran.out.splitlines()
    assert byline.startswith("1. user · 2024-03-01 10:00 · score ")
    assert (ran.status, text, ran.err) == (0, "   I adopted a beagle, Biscuit.", "")


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("--since 2024-06-10", {"m2", "m3"}),
        ("--until 2024-03-01 --role assistant", {"m1"}),
        ("--session home --where n=2", {"m2"}),
        ("--session work", set()),
    ],
)
def test_search_filters(cli, stored, options, ids):
    assert {hit["message_id"] for hit in cli("search", QUESTION, "--json", *options.split()).json} == ids


def test_from_reads_its_files_and_leaves_the_store_alone(cli, chat_file, monkeypatch):
    monkeypatch.setenv("MEMREATTN_STORE", "mine.db")
    hits = cli("search", QUESTION, "--from", chat_file, "--from", "-", "-k", 9, "--json", stdin="A note.").json
    assert len(hits) == 5
    assert not Path("mine.db").exists()


def test_ask_shows_the_same_answer_and_sources_as_text_and_as_json(cli, chat_file):
    answerer = "HuggingFaceTB/SmolLM2-360M-Instruct"  # The fast preset's own. The smallest model declines too readily.
    command = "ask", QUESTION, "--from", chat_file, "-k", 2, "--answerer", answerer
    answer, ran = cli(*command, "--json").json, cli(*command)
    assert "Biscuit" in answer["text"]
    assert ran.out.startswith(answer["text"] + "\n\nSources\n1. ")
    assert [line.strip() for line in ran.out.splitlines()[-3::2]] == [hit["text"] for hit in answer["sources"]]
    assert (ran.status, ran.err) == (0, "")


def test_ask_with_nothing_stored(cli):
    ran = cli("ask", QUESTION)
    assert (ran.status, ran.out) == (0, "I don't know.\n")
    assert "Nothing is stored" in ran.err


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["search", " "], 1, "query is empty"),
        (["search", "dog", "--preset", "quick"], 1, "'quick'"),
        (["search", "dog", "--since", "May"], 1, "'May' is not a time"),
        (["search", "dog", "--model", "."], 1, "Cannot load the model '.'"),
        (["search", "dog", "--from", "a.md", "--store", "a.db"], 1, "Leave out --store"),
        (["ask", "dog", "--from", "gone.md"], 1, "'gone.md'"),
        (["search", "dog", "-k", "0"], 2, "-k"),
        (["ask", "my", "dog"], 2, "quotes"),
        (["serach"], 2, "search"),
    ],
)
def test_a_mistake_is_named_on_stderr(cli, stored, arguments, status, cause):
    ran = cli(*arguments)
    assert (ran.status, ran.out) == (status, "")
    assert cause in ran.err


def test_a_server_that_is_down_prints_no_partial_json(cli, stored, dead_server):
    ran = cli("ask", QUESTION, "--json", *dead_server)
    assert (ran.status, ran.out) == (1, "")
    assert "Cannot reach the server" in ran.err


def test_chat_stores_both_sides_and_recalls_them_in_the_next_chat(cli):
    first = cli("chat", "--session", "one", "--sources", stdin="I adopted a beagle, Biscuit.\n\n/quit\nunread\n")
    said, replied = cli("list", "--json").json
    assert (said["role"], said["content"], said["session"]) == ("user", "I adopted a beagle, Biscuit.", "one")
    assert (first.status, replied["role"], replied["content"] + "\n") == (0, "assistant", first.out)
    assert "\n   I adopted a beagle, Biscuit.\n" in cli("chat", "--sources", stdin=QUESTION).out


def test_chat_keeps_what_was_said_when_the_reply_fails(cli, contents, dead_server):
    ran = cli("chat", *dead_server, stdin="first\nsecond\n")
    assert ran.status == 1
    assert ran.err.count("Cannot reach the server") == 2
    assert contents() == ["first", "second"]


def test_chat_keeps_what_was_said_when_the_search_fails(cli, stored, contents):
    assert cli("chat", "--model", ".", stdin="keep me\n").status == 1
    assert contents() == [*stored, "keep me"]
