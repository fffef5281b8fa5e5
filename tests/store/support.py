import gc
import multiprocessing
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import FunctionType, ModuleType

import psycopg

from memreattn.store.location import open_database

HANG_SECONDS = 120
"""Not a measure of speed: only so that a broken test ends."""

fork = multiprocessing.get_context("fork")


def said(content, **details):
    return {"role": "user", "content": content, **details}


def contents(memory, **filters):
    return [message.content for message in memory.messages(**filters)]


def found(memory, query="anything at all"):
    """Every chunk that a search can return."""
    return sorted(hit.text for hit in memory.search(query, k=10**6))


def bytes_beside(path):
    """Of all files in the store's folder. Read by another process: closing a file here would drop SQLite's locks."""
    files = [file for file in path.parent.rglob("*") if file.is_file()]
    return subprocess.run(["cat", *files], capture_output=True, check=False).stdout  # A page may go meanwhile.


def is_file(location):
    return isinstance(location, Path)


def sql(location, statement):
    connection = sqlite3.connect(location, timeout=HANG_SECONDS) if is_file(location) else psycopg.connect(location)
    with closing(connection), connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def is_sound(location):
    """A server keeps its own files sound."""
    checks = {"PRAGMA integrity_check": [("ok",)], "PRAGMA foreign_key_check": []}
    return not is_file(location) or all(sql(location, check) == outcome for check, outcome in checks.items())


@contextmanager
def holding(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement).fetchall()
        yield


def open_reader(path):
    return holding(path, "BEGIN", "SELECT count(*) FROM messages")


@contextmanager
def open_writer(location):
    """In the way of the default user's writers."""
    database, _ = open_database(str(location))
    with closing(database), database.writing("default"):
        yield


def reachable_from(root):
    seen, waiting = {}, [root]
    while waiting:
        one = waiting.pop()
        if id(one) not in seen and not isinstance(one, type | ModuleType | FunctionType):
            seen[id(one)] = one
            waiting += [*gc.get_referents(one), *(one if isinstance(one, dict) else ())]  # gc skips string keys.
    return seen.values()


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def eventually(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


def start(function, *arguments):
    def run():
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
        function(*arguments)

    child = fork.Process(target=run, daemon=True)
    child.start()
    return child


def finish(*children, exit_code=0):
    for child in children:
        child.join(HANG_SECONDS)
    assert [child.exitcode for child in children] == [exit_code] * len(children)


def in_another_process(function, *arguments):
    finish(start(function, *arguments))
