"""The commands that keep running for other programs: `serve` and `mcp`."""

import signal
from pathlib import Path
from typing import Annotated

from typer import Option

from memreattn.cli.opening import open_memory
from memreattn.cli.options import AnswererOptions, ReaderOptions, StoreOptions
from memreattn.cli.terminal import note
from memreattn.errors import SettingsError, needing


def serve(
    *,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The address. Beyond loopback, it needs --keys.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port; 0 takes a free one.")] = 8765,
    keys: Annotated[
        Path | None, Option(metavar="FILE", help="A key on each line, and after it any one user that it is bound to.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which clients call it. Needs --keys. Repeatable.")
    ] = None,
    queue: Annotated[int, Option(metavar="N", min=1, help="The most searches under way, and the most writes.")] = 64,
    body_mb: Annotated[int, Option(metavar="N", min=1, help="The largest request, in megabytes.")] = 10,
    store: StoreOptions,
    reader: ReaderOptions,
    answerer: AnswererOptions,
) -> None:
    """Serve every user's memory, and reranking, over HTTP.

    With --user, it serves that user alone. The routes are at /openapi.json.
    """
    with needing("server"):
        from memreattn.servers import http

    if allow_host and not keys:
        raise SettingsError("Under another name, other machines could read every memory. Give --keys FILE as well.")
    known_keys = http.read_keys(keys) if keys else {}
    with (
        http.listen(host, port, loopback_only=not known_keys) as listener,
        open_memory(store, reader, answerer, create=True) as memory,
    ):
        only_user = memory.user if "user" in memory.settings.model_fields_set else None
        access = http.Access(known_keys, [host, *(allow_host or [])], only_user)
        app = http.create_app(memory, access, queue=queue, body_bytes=body_mb * 1_000_000)
        note(f"Serving on {http.url_of(listener)}", style="")
        http.run(app, listener)


def mcp(*, store: StoreOptions, reader: ReaderOptions) -> None:
    """Give an MCP client the tools remember, search and forget, for one user, over stdio.

    The client starts this command. Models load at the first search.
    """
    with needing("mcp"):
        from memreattn.servers.mcp import create_server

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Else Ctrl-C would wait for the thread that is reading stdin.
    with open_memory(store, reader, create=True) as memory:
        create_server(memory).run()
