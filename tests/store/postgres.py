"""A real PostgreSQL server in a temporary folder, which goes with it."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

PASSWORD = "hunter2"
NOBODY = 65534


def programs():
    """On the path, or where Debian keeps them."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return Path(found).parent if found else pytest.skip("It needs PostgreSQL's server: apt-get install postgresql")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        self._folder, self._programs, self.port, self._numbers = folder, programs(), free_port(), count()
        # PostgreSQL refuses to run as root.
        self._account = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        if self._account:
            os.chown(folder, NOBODY, NOBODY)
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        self._run("initdb", "--username=ann", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "-N")
        with (folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"port={self.port}\nlisten_addresses='127.0.0.1'\nunix_socket_directories=''\nfsync=off\n")

    def start(self):
        self._run("pg_ctl", "start", "--log=log")

    def crash(self):
        """With no checkpoint, so that the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def url(self, database):
        return f"postgresql://ann:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        return self.url(self._create("DATABASE", options))

    def new_schema(self):
        """As good as a database for a store, and hundreds of files fewer."""
        return f"{self.url('postgres')}?options=-csearch_path%3D{self._create('SCHEMA')}"

    def _create(self, kind, options=""):
        name = f"store{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE {kind} {name} {options}")
        return name

    def _run(self, program, *arguments):
        environment = {"PGDATA": str(self._folder / "data"), "LC_ALL": "C", "PATH": os.defpath}
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, env=environment, check=True, **self._account)


@contextmanager
def running_server():
    with tempfile.TemporaryDirectory() as folder:  # Unlike tmp_path, another account can be let into it.
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
