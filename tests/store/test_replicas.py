"""Three `memreattn serve` processes on one PostgreSQL database."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import httpx2
import pytest

from .postgres import PASSWORD
from .support import HANG_SECONDS, eventually, said, sql

FACTS = ["I adopted a beagle, Biscuit.", "I moved to Lisbon.", "The rent is 900 euros."]


class Replica:
    def __init__(self, url, log):
        command = [sys.executable, "-m", "memreattn", "serve", "--preset", "fast", "--port", "0"]
        environment = os.environ | {"MEMREATTN_STORE": url, "OMP_NUM_THREADS": "1"}
        with log.open("w") as output:
            self.log, self.process = log, subprocess.Popen(command, env=environment, stdout=output, stderr=output)

    def post(self, route, **body):
        eventually(lambda: "Serving on" in self.log.read_text() or self.process.poll() is not None)
        [address] = re.findall(r"Serving on (\S+)", self.log.read_text())
        return httpx2.post(f"{address}/v1/users/ann/{route}", json=body, timeout=HANG_SECONDS, trust_env=False)

    def add(self, *messages):
        self.post("messages", messages=messages).raise_for_status()

    def found(self):
        return {hit["text"] for hit in self.post("search", query="Which dog?", k=1000).raise_for_status().json()}

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def url(postgres):
    return postgres.new_schema()


@pytest.fixture
def replicas(url, tmp_path):
    with ExitStack() as running:
        started = []
        for number in range(3):
            started.append(Replica(url, tmp_path / f"{number}.log"))
            running.callback(started[-1].kill)
        yield started


def write_until_killed(replica, acknowledged):
    with pytest.raises(httpx2.TransportError):
        for number in count():
            replica.add(f"Note {number}.")
            acknowledged.append(f"Note {number}.")


def test_three_replicas_share_their_work_and_outlive_a_kill_and_a_restart(replicas, postgres, url):
    first, second, third = replicas
    for replica, fact in zip(replicas, FACTS, strict=True):
        replica.add(said(fact, id=fact))
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(Replica.found, replicas)) == [{*FACTS}] * 3
        # Each saving of a message's embeddings takes a new number, so none was embedded twice.
        assert sql(url, "SELECT count(*), max(serial) FROM derived") == [(3, 3)]

        assert first.post("forget", ids=FACTS[0]).json()["forgotten"] == 1
        assert second.found() == third.found() == {*FACTS[1:]}

        acknowledged = []
        writing = pool.submit(write_until_killed, first, acknowledged)
        eventually(lambda: len(acknowledged) >= 3 or writing.done())
        first.kill()
        writing.result()
    assert second.found() >= {*FACTS[1:], *acknowledged}

    postgres.crash()
    try:
        refused = second.post("search", query="Which dog?")
    finally:
        postgres.start()
    assert refused.status_code == 503
    second.add("The database is back.")
    assert third.found() == second.found() >= {*FACTS[1:], *acknowledged, "The database is back."}
    assert PASSWORD not in refused.text + "".join(replica.log.read_text() for replica in replicas)
