"""Who may call the server, and for which user."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import HTTPException, Request

from memreattn.errors import SettingsError

_KEY = re.compile(r"[!-~]{16,}")
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_MAKE_A_KEY = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True)
class Access:
    keys: Mapping[bytes, str | None] = field(default_factory=dict, repr=False)
    """From `read_keys`. With none, no key is asked for."""
    hosts: Collection[str] = ()
    """The server's names, beyond loopback's and the address that was called."""
    only_user: str | None = None

    def check_origin(self, request: Request) -> None:
        """A web page can reach loopback, under its own Origin or, by pointing its name here, under its own Host."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        called, _port = request.scope.get("server") or (None, None)
        if _name_in(host) not in {*_LOOPBACK_NAMES, called, *map(_name_in, self.hosts)} - {None}:
            raise HTTPException(403, f"The Host {host!r:.80} is not this server's. If it is, give it to --allow-host.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, f"Pages from {origin!r:.80} may not call this server. Call it from a back end.")

    def bound_user(self, request: Request) -> str | None:
        """The one user that the request's key may reach, or None if it may reach any."""
        if not self.keys:
            return None
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        digest = _digest(key.strip())
        if scheme.lower() != "bearer" or digest not in self.keys:
            remedy = "The key is missing or wrong. Send the header `Authorization: Bearer KEY`."
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})
        return self.keys[digest]

    def check_user(self, request: Request, user: str) -> None:
        if self.bound_user(request) not in (None, user):
            raise HTTPException(403, f"This key is not for the user {user!r:.80}. Send that user's key.")
        if self.only_user not in (None, user):
            raise HTTPException(403, f"This server was started for one user, not {user!r:.80}. Leave out --user.")


def read_keys(path: Path) -> dict[bytes, str | None]:
    """Each line is a key and, if it is bound to one user, that user's name. No error quotes a line."""
    try:
        lines = path.expanduser().read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "Not UTF-8"
        # The path is left out too: it may be a key, given in place of its file.
        raise SettingsError(f"Cannot read the file of keys: {cause}. Give --keys a file with a key a line.") from None
    keys: dict[bytes, str | None] = {}
    for number, line in enumerate(map(str.strip, lines), start=1):
        if not line or line.startswith("#"):
            continue
        key, *user = line.split(maxsplit=1)
        if not _KEY.fullmatch(key):
            raise SettingsError(f"{path}, line {number}: a key has 16 or more ASCII characters. {_MAKE_A_KEY}")
        if _digest(key) in keys:
            raise SettingsError(f"{path}, line {number}: this key is on an earlier line. Give each user their own.")
        keys[_digest(key)] = user[0] if user else None
    if not keys:
        raise SettingsError(f"There is no key in {path}. {_MAKE_A_KEY}")
    return keys


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so the time that it takes says nothing of them."""
    return hashlib.sha256(key.encode()).digest()


def _name_in(host: str) -> str | None:
    found = _HOST.fullmatch(host.lower())
    return found and (found["ipv6"] or found["name"])
