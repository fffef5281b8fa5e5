"""Bounds and waiting. A gate holds work where a large history or a long answer would."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from inspect import GEN_CLOSED, GEN_CREATED, getgeneratorstate

import pytest

from memreattn import AnswerStream, Memory
from tests.servers.conftest import DOG, wait_until


class Gated(Memory):
    """The searches of the user "slow" wait for `gate`, and every answer goes on until it is stopped."""

    def __init__(self):
        super().__init__(":memory:")
        self.gate, self.searched, self.answers = threading.Event(), [], []

    def search(self, query, k=5, **options):
        self.searched.append(query)
        if self.user == "slow":
            self.gate.wait()
        return super().search(query, k, **options)

    def ask_stream(self, question, *arguments, **options):
        self.answers.append(word for word in itertools.repeat("and "))  # Kept, so that only the server can end it.
        return AnswerStream(self.answers[-1], [])


@pytest.fixture
def gated(serve):
    with Gated() as memory:
        yield memory
        memory.gate.set()


def sent(client, path, **body):
    """A request that nothing waits for, on a connection that can be dropped."""
    connection = HTTPConnection(client.base_url.host, client.base_url.port)
    connection.request("POST", f"/v1/users/{path}", json.dumps(body), {"Content-Type": "application/json"})
    return connection


def wait_for_queue(client, length):
    wait_until(lambda: client.get("/health").json()["searches"] == length)


def test_a_full_queue_refuses_searches_while_writes_and_health_go_on(serve, gated):
    client = serve(gated, queue=50)  # More than FastAPI has threads.
    waiting = [sent(client, "slow/search", query=DOG) for _ in range(50)]
    wait_for_queue(client, 50)
    refused = client.post("/v1/users/other/search", json={"query": DOG})
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert client.post("/v1/users/slow/messages", json={"messages": "Still here."}).json()["added"] == 1
    assert client.post("/v1/users/slow/forget", json={"everything": True}).json()["forgotten"] == 1
    gated.gate.set()
    assert {connection.getresponse().status for connection in waiting} == {200}
    wait_for_queue(client, 0)


def test_a_slow_user_holds_up_no_other(serve, gated):
    client = serve(gated)
    slow = sent(client, "slow/search", query="first")
    wait_until(lambda: gated.searched)
    assert client.post("/v1/users/other/search", json={"query": "second"}).json() == []
    gated.gate.set()
    assert slow.getresponse().status == 200


def test_a_client_that_gives_up_waiting_frees_its_place_and_costs_no_search(serve, gated, caplog):
    client = serve(gated)
    running = sent(client, "slow/search", query="first")
    wait_until(lambda: gated.searched)
    waiting = sent(client, "slow/search", query="second")
    wait_for_queue(client, 2)
    running.close()
    waiting.close()
    wait_for_queue(client, 1)
    gated.gate.set()
    wait_for_queue(client, 0)
    assert (gated.searched, caplog.text) == (["first"], "")


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_leaves_mid_answer_stops_it_and_frees_its_place(serve, gated, caplog, stream):
    client = serve(gated, queue=1)
    for _ in range(3):  # More than are written at once.
        connection = sent(client, "default/ask", question=DOG, stream=stream)
        if stream:
            assert b"event: text" in connection.getresponse().read(100)
        wait_until(lambda: gated.answers and getgeneratorstate(gated.answers[0]) != GEN_CREATED)
        connection.close()
        wait_for_queue(client, 0)
        assert getgeneratorstate(gated.answers.pop()) == GEN_CLOSED
    assert caplog.text == ""


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(serve, memory):
    client = serve(body_bytes=1000)
    body, headers = json.dumps({"messages": "a" * 1000}).encode(), {"Content-Type": "application/json"}
    stated = client.post("/v1/users/default/messages", content=body, headers=headers)
    assert (stated.status_code, "the limit is 1,000" in stated.json()["detail"]) == (413, True)
    assert client.post("/v1/users/default/messages", content=iter([body]), headers=headers).status_code == 413
    assert memory.messages() == []


def test_no_write_is_lost_among_many_clients(serve, memory):
    client = serve(queue=64)
    with ThreadPoolExecutor(16) as clients:
        replies = clients.map(lambda n: client.post("/v1/users/default/messages", json={"messages": f"{n}"}), range(64))
        ids = {reply.json()["ids"][0] for reply in replies}
    assert len(ids) == 64
    assert {message.id for message in memory.messages()} == ids
