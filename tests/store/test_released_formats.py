"""`format1/memory.sqlite` was written by commit e4a8e6a, which also exported its users. Never write it again."""

import shutil
from pathlib import Path

import pytest

from memreattn import Memory
from memreattn.ingest import export_line

from .support import found, is_sound, sql

FORMAT_1 = Path(__file__).parent / "format1"


@pytest.fixture
def ann(path, tiny):
    path.parent.mkdir()
    shutil.copyfile(FORMAT_1 / "memory.sqlite", path)
    with Memory(path, user="ann", **tiny) as memory:
        yield memory


@pytest.mark.parametrize("user", ["ann", "bob"])
def test_every_message_is_there_and_can_be_found(ann, path, user):
    messages = ann.for_user(user).messages()
    assert list(map(export_line, messages)) == (FORMAT_1 / f"{user}.jsonl").read_text().splitlines()
    assert found(ann.for_user(user)) == sorted(page for message in messages for page in message.content.split("\f"))


def test_it_goes_on_where_it_left_off(ann, path):
    assert ann.add_file(FORMAT_1 / "chat.jsonl").unchanged == 3
    ann.add("New.")
    assert sql(path, "SELECT row FROM messages WHERE content = 'New.'") == [(11,)]  # Row 10 was forgotten.
    assert ann.forget(session="s1") == 2
    assert is_sound(path)
