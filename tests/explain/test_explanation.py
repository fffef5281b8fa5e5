import io
import json
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from memreattn import InputError, Memory
from memreattn.cli import run
from memreattn.explain import explain
from memreattn.explain.explaining import shaded_words
from memreattn.explain.text import as_text
from tests.cli.test_terminal_safety import controls_in
from tests.explain.conftest import DOG, QUERY, SCRIPTS

THINGS = ["car", "bike is mine", "van was sold to a neighbour", "door"]


def test_it_explains_the_hits_of_a_search(mixed, explanation):
    assert [one.hit.text for one in explanation.hits] == [hit.text for hit in mixed.search(QUERY)]
    assert [one.rank for one in explanation.hits] == [1, 2, 3, 4, 5]
    assert explanation.hits[0].hit.text == DOG
    assert explanation.hits[0].parts
    for one in explanation.hits:
        assert one.was_read
        assert "".join(word.text for word in one.words) == one.hit.text


def test_a_word_has_the_attention_of_its_tokens(mixed):
    reading = mixed.read(QUERY)
    start, end = reading.span.T
    of_dog = reading.chunk == [chunk.text for chunk in reading.chunks].index(DOG)
    of_name = of_dog & (end > DOG.index("Biscuit")) & (start < DOG.index("."))
    words = {word.text: word.attention for word in explain(QUERY, reading, 1).hits[0].words}
    assert of_name.sum() > 1
    assert words["Biscuit"] == pytest.approx(float((reading.attention - reading.background)[of_name].sum()), abs=1e-6)
    assert words[" "] == 0


@given(st.text(min_size=1), st.data())
def test_words_keep_all_the_text_and_all_the_attention(text, data):
    spans = data.draw(st.lists(st.lists(st.integers(7, 7 + len(text)), min_size=2, max_size=2, unique=True)))
    words = shaded_words(text, 7, [(*sorted(span), 1.0) for span in spans])
    assert "".join(word.text for word in words) == text
    assert sum(word.attention for word in words) == pytest.approx(len(spans))


def test_words_follow_their_script():
    chinese, arabic = ([word.text for word in shaded_words(text, 0, [])] for text in SCRIPTS)
    assert chinese == [*"今天玩成语接龙游戏", " ", "👨‍👩‍👧"]
    assert arabic[:3] == ["اسم", " ", "كلبي"]


def test_the_rank_before_reattn_is_that_of_plain_attention():
    with Memory(":memory:", preset="fast", fusion=False, chat_rules=False) as memory:
        memory.add([f"The {colour} {thing}." for colour in ("red", "old red", "blue") for thing in THINGS])
        reading = memory.read("red car")
    hits = explain("red car", reading, 12).hits
    before = sorted(hits, key=lambda one: one.rank_before_reattn)
    assert [one.hit.text for one in before] == [hit.text for hit in reading.rank(idf=False, entropy=False)]
    assert before != hits
    assert [one.rank_before_reattn for one in explain("red car", reading, 3).hits] == [
        one.rank_before_reattn for one in hits[:3]
    ]


def test_the_timeline_places_each_hit(explanation):
    assert [one.label for one in explanation.timeline] == ["Timetable", *["08 May 2024"] * 2, *["01 June 2024"] * 2]
    assert all(explanation.timeline[one.hit.position].ranks == [one.rank] for one in explanation.hits)
    assert max(explanation.timeline, key=lambda stretch: stretch.attention).ranks == [1]


def test_a_long_undated_history_of_which_little_is_read():
    with Memory(":memory:", preset="fast", page_tokens=32, read_tokens=32, chat_rules=False) as memory:
        memory.add([{"role": "user", "content": f"Note {n}.", "source": "notes"} for n in range(70)])
        explanation = memory.explain("Note 7", k=70)
    timeline, unread = explanation.timeline, [one for one in explanation.hits if not one.was_read]
    assert (len(timeline), sum(one.chunks for one in timeline), timeline[0].label) == (50, 70, "undated")
    assert sorted(rank for one in timeline for rank in one.ranks) == list(range(1, 71))
    assert 0 < sum(one.chunks_read for one in timeline) == 70 - len(unread) < 70
    assert not any(word.attention for one in unread for word in one.words)
    assert str(explanation).count("attention: not read") == explanation.html().count("ranked without") == len(unread)


def test_nothing_to_explain(mixed):
    empty, filtered = mixed.for_user("nobody").explain(QUERY), mixed.explain(QUERY, roles="tool")
    assert (empty.hits, empty.timeline, str(empty)) == ([], [], f"{QUERY}\nNothing is stored.")
    assert (filtered.hits, "read 0 of 5 chunks" in str(filtered)) == ([], True)
    assert "no hits" in empty.html() and "no hits" in filtered.html()


def test_stored_text_stays_text_in_a_terminal(hostile):
    screen = Console(file=io.StringIO(), force_terminal=True, color_system="truecolor", width=40, _environ={})
    screen.print(wrapped := as_text(hostile, screen), soft_wrap=True)
    assert "\x1b[2J" not in screen.file.getvalue() and ";48;2;" in screen.file.getvalue()
    assert all(line.cell_len <= 40 for line in wrapped.split() if "│" in line.plain)
    assert not controls_in(str(hostile))
    assert "[bold]b[/nope] \\x1b[2J\\x9b31m\\u202e\n   │ rank 1 before ReAttn\n" in str(hostile)


def test_a_page_replaces_only_an_earlier_page(explanation, hostile, tmp_path):
    page, notes = tmp_path / "why.html", tmp_path / "notes.html"
    hostile.save(page)
    explanation.save(page)
    assert (page.read_text("utf-8"), stat.S_IMODE(page.stat().st_mode)) == (explanation.html(), 0o600)
    notes.write_bytes(b"<p>Mine \xff")
    for path, cause in (
        (notes, "not an explanation"),
        (tmp_path / "no" / "why.html", "No such"),
        (tmp_path, "directory"),
    ):
        with pytest.raises(InputError, match=cause):
            explanation.save(path)
    assert notes.read_bytes() == b"<p>Mine \xff"


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "note.txt").write_text(DOG)
    command = ["explain", QUERY, "--from", "note.txt", "--preset", "fast"]
    assert run(command) == 0
    assert f"   │ {DOG}\n" in capsys.readouterr().out
    assert run([*command, "--json", "--html", "why.html"]) == 0
    [explained] = json.loads(capsys.readouterr().out)["hits"]
    assert (explained["hit"]["text"], explained["words"][0]["text"], explained["rank_before_reattn"]) == (DOG, "I", 1)
    assert QUERY in (tmp_path / "why.html").read_text("utf-8")
    assert run([*command, "--html", "note.txt"]) == 1
    assert (tmp_path / "note.txt").read_text() == DOG
