import pytest

from memreattn import SettingsError
from memreattn.servers.http import Access, read_keys
from tests.servers.conftest import contents

ANY_USER, FOO_ONLY = "k" * 16, "f" * 16


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture
def keyed(serve, tmp_path):
    (tmp_path / "keys").write_text(f"# Ours\n{ANY_USER}\n\n{FOO_ONLY} foo\r\n")
    return serve(access=Access(read_keys(tmp_path / "keys"), ["memory.example"]))


def operations(client, user):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path.format(user=user)) for path in paths if path != "/health" for method in paths[path]]


def test_every_route_but_health_needs_the_key(keyed):
    assert keyed.get("/health").json()["status"] == "ok"
    for method, path in operations(keyed, "foo"):
        for headers in ({}, bearer(ANY_USER[:-1]), {"Authorization": f"Basic {ANY_USER}"}):
            assert keyed.request(method, path, headers=headers).status_code == 401, path
    assert keyed.get("/v1/users/bar/messages", headers=bearer(ANY_USER)).json() == []


def test_a_bound_key_reaches_no_other_user(keyed, memory):
    memory.for_user("foobar").add("Mine.")
    for user in ("foobar", "Foo", "foo%2F..%2Ffoobar", "foo/", "%25"):
        for method, path in operations(keyed, user):
            if path.startswith("/v1/users/"):
                response = keyed.request(method, path, json={"everything": True}, headers=bearer(FOO_ONLY))
                assert response.status_code == 403, path
    assert keyed.post("/v1/users/foo/messages", json={"messages": "Hi."}, headers=bearer(FOO_ONLY)).is_success
    assert [contents(memory.for_user(user)) for user in ("foo", "foobar")] == [["Hi."], ["Mine."]]


def test_foreign_hosts_and_origins_are_refused(client):
    port = client.base_url.port

    def status(**headers):
        return client.get("/v1/users/default/export", headers=headers).status_code

    for host in ("other.example", f"localhost.other.example:{port}", "localhost@other.example", ""):
        assert status(host=host) == status(host=host, origin=f"http://{host}") == 403
    for origin in ("https://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert status(origin=origin) == 403
    for host in (f"localhost:{port}", f"[::1]:{port}", "LOCALHOST"):
        assert status(host=host) == status(host=host, origin=f"http://{host}") == 200


def test_a_name_that_was_allowed_is_not_foreign(keyed):
    assert keyed.get("/health", headers={"host": "memory.example:443"}).status_code == 200
    assert keyed.get("/health", headers={"host": "other.example"} | bearer(ANY_USER)).status_code == 403


@pytest.mark.parametrize(
    ("text", "words"),
    [("# None yet\n", "no key"), (f"alice {ANY_USER}", "line 1"), (f"{ANY_USER} alice\n{ANY_USER}", "line 2")],
)
def test_a_bad_file_of_keys_is_refused_and_not_quoted(tmp_path, text, words):
    (tmp_path / "keys").write_text(text)
    with pytest.raises(SettingsError, match=words) as caught:
        read_keys(tmp_path / "keys")
    assert ANY_USER not in str(caught.value)
