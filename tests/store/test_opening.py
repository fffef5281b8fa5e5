"""Files that are not a usable store get a clear error and are left as they were."""

import os
import stat
import tempfile
from pathlib import Path

import pytest

from memreattn import Memory
from memreattn.errors import StoreError

from .postgres import NOBODY
from .support import bytes_beside, contents, in_another_process, sql


def assert_refused_untouched(path, message):
    before = bytes_beside(path)
    with pytest.raises(StoreError, match=message) as refusal:
        Memory(path)
    assert str(path) in str(refusal.value)
    assert bytes_beside(path) == before
    assert list(path.parent.iterdir()) == [path]


def test_the_default_store_is_for_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # Where macOS keeps data.

    def check():
        os.umask(0)
        with Memory() as memory:
            memory.forget(ids=memory.add("private").ids)
            [folder] = tmp_path.rglob("memreattn")
            modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in [folder, *folder.iterdir()]}
        assert modes == {"memreattn": 0o700, "memory.db": 0o600, "memory.db-wal": 0o600, "memory.db-shm": 0o600}

    in_another_process(check)


def test_a_store_made_through_a_link_is_private_too(tmp_path):
    (tmp_path / "link.db").symlink_to(tmp_path / "real.db")
    Memory(tmp_path / "link.db").close()
    assert stat.S_IMODE((tmp_path / "real.db").stat().st_mode) == 0o600


def test_a_url_and_a_path_name_the_same_store(memory, path):
    memory.add("Hello.")
    with Memory(f"sqlite:///{path}") as same:
        assert contents(same) == ["Hello."]


@pytest.mark.parametrize("url", ["mysql://ann:hunter2@db/x", "sqlite://ann:hunter2@x.db", "://ann:hunter2@"])
def test_an_unusable_url_is_refused_without_showing_its_password(url):
    with pytest.raises(StoreError, match="Give a path") as refusal:
        Memory(url)
    assert "hunter2" not in str(refusal.value)


def test_a_store_from_a_newer_version(path):
    Memory(path).close()
    sql(path, "INSERT INTO memreattn_migrations VALUES (99, 'from_the_future')")
    assert_refused_untouched(path, "format version 99.*Upgrade")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database(path, journal):
    path.parent.mkdir()
    sql(path, f"PRAGMA journal_mode={journal}")
    sql(path, "CREATE TABLE messages (body TEXT)")
    assert_refused_untouched(path, "another program's database")


@pytest.mark.parametrize("content", [b"\n", b"[]", b'{"role": "user"}\n' * 500, bytes(8192)], ids=len)
def test_a_file_that_is_no_database(path, content):
    path.parent.mkdir()
    path.write_bytes(content)
    assert_refused_untouched(path, "not a memreattn store")


def test_a_store_cut_short(path):
    with Memory(path) as memory:
        memory.add(["filler " * 100] * 100)
    os.truncate(path, path.stat().st_size // 2)
    assert_refused_untouched(path, "is damaged")


def test_a_folder_or_a_path_under_a_file(tmp_path):
    with pytest.raises(StoreError, match="is a folder"):
        Memory(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Not a directory"):
        Memory(tmp_path / "file" / "memory.db")


def test_a_closed_store(memory):
    memory.close()
    with pytest.raises(StoreError, match="is closed"):
        memory.add("Too late.")


@pytest.fixture
def read_only_store():
    with tempfile.TemporaryDirectory() as folder:  # Unlike tmp_path, another account can be let into it.
        path = Path(folder) / "memory.db"
        with Memory(path) as memory:
            memory.add("kept")
        path.chmod(0o444)
        before = path.read_bytes()
        yield path
        assert path.read_bytes() == before


def obey_permissions():
    if os.geteuid() == 0:
        os.setuid(NOBODY)


def test_a_read_only_file_can_be_read_but_not_changed(read_only_store):
    def check():
        obey_permissions()
        with Memory(read_only_store) as memory:
            for change in (lambda: memory.add("new"), lambda: memory.forget(everything=True)):
                with pytest.raises(StoreError, match="is read-only"):
                    change()
            assert contents(memory) == ["kept"]

    read_only_store.parent.chmod(0o777)
    in_another_process(check)


def test_a_read_only_folder(read_only_store):
    def check():
        obey_permissions()
        with pytest.raises(StoreError, match="permissions of the file, of its folder"):
            Memory(read_only_store)

    read_only_store.parent.chmod(0o555)
    in_another_process(check)
