import io
import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from memreattn import Memory
from memreattn.cli import terminal

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b31m\x7f\u202e\u2066\x08\r[bold]b[/nope] :smile:"
BIDI_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def controls_in(text):
    return {
        character
        for character in set(text) - {"\n", "\t"}
        if unicodedata.category(character) in ("Cc", "Cs") or unicodedata.bidirectional(character) in BIDI_CONTROLS
    }


def test_no_character_of_unicode_gets_through_as_a_control():
    assert not controls_in(terminal.plain("".join(map(chr, range(0x110000)))))


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"], include_characters="\n\t\u200c\u200d")))
def test_ordinary_text_is_unchanged(text):
    assert terminal.plain(text) == text


@pytest.fixture
def hostile_store():
    with Memory() as memory:
        fields = dict.fromkeys(["role", "content", "name", "id", "session", "source"], HOSTILE)
        memory.add(fields)
        memory.add_document(HOSTILE, title=HOSTILE)


@pytest.mark.parametrize("command", ["list", "search bold"])
def test_stored_text_is_shown_as_text(cli, hostile_store, command):
    ran = cli(*command.split())
    assert not controls_in(ran.out + ran.err)
    assert ran.out.count(r"a\x1b]0;title\x07") >= 4
    assert "   [bold]b[/nope] :smile:\n" in ran.out


@pytest.mark.parametrize("command", ["list --json", "search bold --json", "export"])
def test_json_is_exact_and_inert(cli, hostile_store, command):
    out = cli(*command.split()).out
    assert not controls_in(out)
    assert json.dumps(HOSTILE) in out


def test_file_names_are_shown_as_text(cli):
    name = HOSTILE.replace("/", "")
    Path("folder").mkdir()
    Path("folder", f"{name}.json").write_text("[{")
    Path("folder", f"{name}.txt").write_text("text")
    files = sorted(Path("folder").iterdir())
    for arguments in [("add", "folder"), ("add", *files), ("list", *files), ("list", "--store", name)]:
        ran = cli(*arguments)
        assert not controls_in(ran.out + ran.err)
        assert r"\u202e" in ran.out + ran.err


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_models_text_is_shown_as_text(monkeypatch, is_terminal):
    screen = io.StringIO()
    monkeypatch.setattr(terminal, "stdout", Console(file=screen, force_terminal=is_terminal, width=200, _environ={}))
    assert terminal.show_stream(iter(HOSTILE)) == HOSTILE
    assert terminal.plain(HOSTILE) in screen.getvalue()
    assert "\x1b[2J" not in screen.getvalue()
