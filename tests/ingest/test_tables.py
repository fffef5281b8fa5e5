"""CSV and TSV files, and the ways in which they spell dates."""

import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memreattn import InputError
from memreattn.ingest.dates import file_time
from memreattn.ingest.tables import find_header, table_entries

HEADER = ["role", "text", "time", "session"]
ROWS = [
    ["user", 'Un café; "très chaud",\nà emporter', "2024-05-08 14:30", "s1"],
    ["assistant", "=1+1", "2024-05-23 09:05", "s1"],
]
EXPECTED = [(role, text, datetime.fromisoformat(time).astimezone()) for role, text, time, _ in ROWS]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def dated(*times):
    return table([HEADER, *([*row[:2], time, "s1"] for row, time in zip(ROWS, times, strict=True))])


CLEAN = table([HEADER, *ROWS])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\r\n", "\n").replace("\n", "\r\n"),
        table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
        "sep=;\n" + table([HEADER, *ROWS], delimiter=";", quoting=csv.QUOTE_ALL),
        table([["Chat log", "", "", ""], [], HEADER, ROWS[0], ["", "", "", ""], ROWS[1]]),
        table([["Sender ", "MESSAGE", "Created At", "Chat ID"], ["Human", *ROWS[0][1:]], ["GPT", *ROWS[1][1:]]]),
        table([["Date", "Time", "Role", "Text"], *([*time.split(), role, text] for role, text, time, _ in ROWS)]),
        dated("08/05/2024 14:30", "23/05/2024 09:05"),
        dated("5/8/24 2:30 PM", "5/23/24 9:05 AM"),
        dated("08.05.2024 14:30", "23.05.2024 09:05"),
        dated("2024/05/08 14:30", "23/05/2024 09:05"),
        dated("8 May 2024, 2:30pm", "Thursday, May 23rd 2024 at 09:05"),
        dated("45420.6041666667", "45435,3784722222"),
    ],
)
def test_every_way_of_saving_gives_the_same_messages(read, content):
    messages, skipped = read("chat.txt", content)
    assert ([(m.role, m.content, m.time) for m in messages], skipped) == (EXPECTED, [])


@pytest.mark.parametrize(
    "spelling",
    [
        1715178600,
        1715178600000,
        "1715178600000000",
        "2024-05-08T14:30:00Z",
        "2024-05-08 14:30 UTC",
        "Wed, 08 May 2024 16:30:00 +0200",
        "Wed May 08 2024 16:30:00 GMT+0200 (Central European Summer Time)",
        "May 8, 2024 7:30 AM PDT",
    ],
)
def test_spellings_of_one_instant(spelling):
    assert file_time(spelling) == datetime(2024, 5, 8, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling", ["14:30", "8 May", "May 2024", 12.5, True, "1.71E+12", "8 May 2024 14:30 IST", "31/31/2024"]
)
def test_no_part_of_a_date_is_guessed(spelling):
    with pytest.raises(InputError, match="not a whole date"):
        file_time(spelling)


def test_dates_that_read_two_ways_are_refused_with_line_value_and_fix(memory, save):
    with pytest.raises(InputError, match=r"line 2, '08/05/2024'.*no other date.*year first"):
        memory.add_file(save("chat.csv", dated("08/05/2024", "09/05/2024")))
    with pytest.raises(InputError, match=r"line 4, '1/2/2024'.*'13/1/2024' at line 2 and '1/13/2024' at line 3"):
        memory.add_file(save("chat.csv", "role,text,date\nuser,a,13/1/2024\nuser,b,1/13/2024\nuser,c,1/2/2024"))
    assert memory.messages() == []


def test_speakers_keep_their_names(read):
    messages, _ = read("chat.csv", "Name, Text\nMcCoy, Hello\nAssistant, Hi")
    assert [(m.role, m.name, m.content) for m in messages] == [("user", "McCoy", "Hello"), ("assistant", None, "Hi")]


def test_bad_rows_are_named_by_line(read):
    messages, skipped = read("chat.csv", 'role,text\nuser,one, two\nuser,"Hi" she said\n,nobody\nuser,\nuser,fine\n')
    assert [message.content for message in messages] == ["fine"]
    assert [one.position for one in skipped] == ["line 2", "line 3", "line 4", "line 5"]


def test_an_open_quote_does_not_swallow_later_rows(read):
    with pytest.raises(InputError, match="line 3: Its quotation marks"):
        read("chat.csv", 'role,text\nuser,fine\nuser,"open\nuser,later\n')


def test_a_table_without_known_columns_says_which_it_needs(read):
    with pytest.raises(InputError, match="named role or speaker"):
        read("prices.csv", "item,price\ntea,3\n")


@given(st.lists(st.text('ab ,;\t"\n\u2028é', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t"))
def test_any_cells_come_back_word_for_word(texts, separator):
    saved = table([["role", "text"], *(["user", text] for text in texts)], delimiter=separator, lineterminator="\n")
    assert [draft.fields["content"] for draft in table_entries(io.StringIO(saved), find_header(saved, 1))] == texts
