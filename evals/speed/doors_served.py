"""A search through each server: the real command in a process of its own, and a real client."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

Search = Callable[[str], None]

_READY = "Serving on "


@contextmanager
def over_http(store: Path, settings: Mapping[str, Any]) -> Iterator[Search]:
    with served(store, settings) as (url, _pid), httpx2.Client(base_url=url, timeout=None, trust_env=False) as client:

        def search(query: str) -> None:
            client.post("/v1/users/default/search", json={"query": query}).raise_for_status().json()

        yield search


@contextmanager
def over_mcp(store: Path, settings: Mapping[str, Any]) -> Iterator[Search]:
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "memreattn", "mcp", "--store", str(store)], env=_environment(settings)
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def search(query: str) -> None:
            if (result := portal.call(client.call_tool, "search", {"query": query})).is_error:
                raise RuntimeError(f"The search failed: {result.content}")

        yield search


@contextmanager
def served(store: Path, settings: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """The URL and the process id of a `memreattn serve`."""
    command = [sys.executable, "-m", "memreattn", "serve", "--store", str(store), "--port", "0"]
    with subprocess.Popen(command, env=_environment(settings), stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        while not (line := server.stderr.readline()).startswith(_READY):
            if not line:
                raise RuntimeError("The server did not start.")
            sys.stderr.write(line)
        log = threading.Thread(target=shutil.copyfileobj, args=(server.stderr, sys.stderr))
        log.start()  # Left unread, the pipe would fill and stop the server.
        try:
            yield line.removeprefix(_READY).strip(), server.pid
        finally:
            server.terminate()
            log.join()


def _environment(settings: Mapping[str, Any]) -> dict[str, str]:
    return dict(os.environ) | {
        f"MEMREATTN_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
        for name, value in settings.items()
        if value is not None
    }
