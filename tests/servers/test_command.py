import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from memreattn.cli import run

KEY = "k" * 16


def test_serve_keeps_to_its_user_shows_no_key_and_ends_cleanly(tmp_path):
    (tmp_path / "keys").write_text(KEY)
    options = ["--store", tmp_path / "new.db", "--port", "0", "--keys", tmp_path / "keys", "--user", "alice"]
    command = [sys.executable, "-m", "memreattn", "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {KEY}"}, trust_env=False) as client:
                assert client.post("/v1/users/alice/messages", json={"messages": "Hello."}).status_code == 200
                assert client.get("/v1/users/bob/messages", params={"key": KEY}).status_code == 403
        finally:
            server.terminate()
        assert (server.stdout.read(), server.wait()) == ("", 0)
    assert not (tmp_path / "new.db-wal").exists(), "The store was closed."


@pytest.mark.parametrize(
    "options", [["--host", "0.0.0.0"], ["--host", "::"], ["--allow-host", "memory.example"], ["--keys", KEY]]
)
def test_serve_is_never_reachable_from_elsewhere_without_a_key(options, tmp_path, capsys):
    assert run(["serve", "--store", str(tmp_path / "new.db"), *options]) == 1
    error = capsys.readouterr().err
    assert "Give --keys" in error
    assert KEY not in error
    assert not (tmp_path / "new.db").exists()


def test_ctrl_c_ends_mcp_while_it_waits_for_input():
    command = [sys.executable, "-m", "memreattn", "mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert b'"id":1' in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == -signal.SIGINT


def test_a_port_in_use_is_explained(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["serve", "--port", str(taken.getsockname()[1])]) == 1
    assert "Change --host or --port" in capsys.readouterr().err


def test_a_missing_extra_names_its_install_command():
    script = """
import sys
sys.modules.update(fastapi=None, mcp=None)
from memreattn.cli import run
assert run(["serve"]) == run(["mcp"]) == 1
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert 'pip install ".[server]"' in error
    assert 'pip install ".[mcp]"' in error
