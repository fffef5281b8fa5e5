import json
import socket
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memreattn import Memory
from tests.servers.conftest import DOG, FACTS, SETTINGS, contents

ME = "/v1/users/default"


def events_of(response):
    lines = [line.split(": ", 1)[1] for line in response.iter_lines() if line]
    return [(name, json.loads(data)) for name, data in zip(lines[::2], lines[1::2], strict=True)]


def test_what_is_added_is_listed_exported_and_forgotten(client, memory, tmp_path):
    parts = {"role": "user", "content": [{"type": "text", "text": "Half \ud800 a pair"}], "id": "parts"}
    body = json.dumps({"messages": ["ok", "ok", parts], "session": "s1", "time": "2023-05-08T10:00+02:00"})
    added = client.post(f"{ME}/messages", content=body, headers={"content-type": "application/json"}).json()
    assert (added["added"], added["ids"][2]) == (3, "parts")
    client.post(f"{ME}/documents", json={"text": "Rules.", "title": "Handbook"}).raise_for_status()

    [last] = client.get(f"{ME}/messages", params={"session": "s1", "last": 1}).json()
    assert (last["content"], last["time"]) == ("Half \ufffd a pair", "2023-05-08T10:00:00+02:00")

    (tmp_path / "export.jsonl").write_bytes(client.get(f"{ME}/export").content)
    with Memory(":memory:") as copy:
        copy.add_file(tmp_path / "export.jsonl")
        assert copy.messages() == memory.messages()

    assert client.post(f"{ME}/forget", json={"session": "s1"}).json()["forgotten"] == 3
    assert contents(memory) == ["Rules."]


def test_search_and_context_give_what_the_library_gives(client, memory):
    memory.add(FACTS)
    assert client.post(f"{ME}/warm").status_code == 204
    hits = client.post(f"{ME}/search", json={"query": DOG, "k": 2}).json()
    assert hits[0]["text"] == FACTS[0]
    assert [hit["message_id"] for hit in hits] == [hit.message_id for hit in memory.search(DOG, 2)]
    assert client.post(f"{ME}/search", json={"query": DOG, "roles": "assistant"}).json() == []
    assert client.post(f"{ME}/context", json={"query": DOG, "k": 1}).json()["text"] == memory.context(DOG, k=1).text


def test_an_answer_comes_whole_or_as_events(client, memory):
    memory.add(FACTS[0])
    whole = client.post(f"{ME}/ask", json={"question": DOG}).json()
    assert whole["text"] == memory.ask(DOG).text
    with client.stream("POST", f"{ME}/ask", json={"question": DOG, "stream": True}) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        (first, sources), *texts, last = events_of(response)
    assert (first, [hit["text"] for hit in sources], last) == ("sources", FACTS[:1], ("done", {}))
    assert len(texts) > 1
    assert "".join(text for _, text in texts).strip() == whole["text"]


def test_a_failed_answer_is_never_passed_off_as_whole(serve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with Memory(":memory:", **SETTINGS, answerer_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1") as memory:
            client, body = serve(memory), {"question": DOG, "chat": True}
            assert client.post(f"{ME}/ask", json=body).status_code == 502
            name, data = events_of(client.post(f"{ME}/ask", json=body | {"stream": True}))[-1]
    assert name == "error"
    assert "Cannot reach the server" in data["detail"]


def test_recalled_context_that_is_sent_back_is_not_stored(client, memory):
    ids = memory.add(FACTS[:1]).ids
    recalled = client.post(f"{ME}/context", json={"query": DOG}).json()["text"]
    assert "Biscuit" in recalled
    client.post(f"{ME}/forget", json={"ids": ids})
    turn = [{"role": "system", "content": recalled}, f"{recalled}\n\n{DOG}", "He is Biscuit. "]
    added = client.post(f"{ME}/messages", json={"messages": turn}).json()
    assert contents(memory) == [DOG, "He is Biscuit. "]
    assert [each["position"] for each in added["skipped"]] == ["message 1"]
    assert client.post("/v1/users/bob/messages", json={"messages": recalled}).json()["added"] == 1


def test_users_never_mix(client, memory):
    users = ["foo", "foobar", "Foo", "foo ", "%", "%25", "a", "a/b", "a%2Fb", "a/", "/a", "a/messages", "a/../foo"]
    users += ["john_doe", "john-doe", "a?b#c", "a+b", "a b", "今天"]
    paths = {user: f"/v1/users/{quote(user, safe='')}" for user in users}
    for user, path in paths.items():
        client.post(f"{path}/messages", json={"messages": f"<{user}>"}).raise_for_status()
    assert client.post(f"{paths['%']}/forget", json={"everything": True}).json()["forgotten"] == 1
    for user, path in paths.items():
        own = [] if user == "%" else [f"<{user}>"]
        assert [each["content"] for each in client.get(f"{path}/messages").json()] == own
        assert contents(memory.for_user(user)) == own
    assert [hit["text"] for hit in client.post(f"{paths['a/b']}/search", json={"query": "foo"}).json()] == ["<a/b>"]


@pytest.mark.parametrize("user", ["Jos%E9", "", "a%00"])
def test_a_name_that_could_pass_for_another_is_refused(client, user):
    assert client.post(f"/v1/users/{user}/messages", json={"messages": "Hello"}).status_code == 400


def test_bad_requests_are_explained_and_change_nothing(client, memory):
    memory.add(FACTS, session="s1")
    for route, body, status, words in [
        ("forget", {}, 400, "Say what to forget"),
        ("forget", {"session": "s1", "befor": "2020-01-01"}, 422, "befor"),
        ("forget", {"everything": "yes"}, 422, "everything"),
        ("messages", {"messages": ["Fine.", {"role": "user"}]}, 400, "Message 2"),
        ("search", {"query": " "}, 400, "empty"),
        ("search", {"query": DOG, "since": "soon"}, 400, "'soon' is not a time"),
    ]:
        response = client.post(f"{ME}/{route}", json=body)
        assert (response.status_code, words in response.json()["detail"]) == (status, True), response.text
    assert client.post(f"{ME}/forget", content='{"everything": true}').status_code == 415
    assert client.get(f"{ME}/export", params={"sesion": "s1"}).status_code == 422
    assert contents(memory) == FACTS


TEXT = st.text(st.characters() | st.sampled_from("\0\ud800/~"), max_size=5)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXT
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=3)
FIELDS = {
    "messages": ("messages", "session time pinned"),
    "documents": ("text", "title id time metadata"),
    "forget": ("session", "ids before source where"),
}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(route=st.sampled_from(sorted(FIELDS)), text=TEXT, value=VALUES, data=st.data())
def test_no_body_is_a_fault_of_the_server(client, route, text, value, data):
    required, others = FIELDS[route]
    body = json.dumps({required: text, data.draw(st.sampled_from([required, text, *others.split()])): value})
    response = client.post(f"{ME}/{route}", content=body, headers={"content-type": "application/json"})
    assert response.status_code in (200, 400, 422)
    assert client.get(f"{ME}/messages", params={"last": 1}).status_code == 200


def test_openapi_describes_every_route(client):
    paths = client.get("/openapi.json").json()["paths"]
    own = ["messages", "documents", "search", "context", "ask", "warm", "forget", "export"]
    assert {*paths} == {"/health", "/v1/rerank", "/v2/rerank", *(f"/v1/users/{{user}}/{route}" for route in own)}
