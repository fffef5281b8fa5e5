"""The socket, and the process that serves on it."""

import signal
import socket
import sys
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from memreattn.errors import SettingsError


def listen(host: str, port: int, *, loopback_only: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found)  # IPv4, if the name has both.
        if loopback_only and not ip_address(address[0]).is_loopback:
            raise SettingsError(f"On {host}, other machines could read every memory. Give --keys FILE to listen there.")
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Cannot listen on {host!r}, port {port}: {error}. Change --host or --port.") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM. Requests are not logged, as their addresses hold users' names."""
    # Uvicorn finishes its requests and raises the signal again, which would end the process before the store is closed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
