"""A database's URL, whose password must show nowhere."""

import re

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from memreattn.errors import StoreError

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://")
# Where the password ends is then a guess, and a wrong one would send part of it out as the name of a host.
_AMBIGUOUS = re.compile(r"[@?].*@", re.DOTALL)
_UNPARSABLE = (
    "The store's URL cannot be parsed. Give postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "with any @ or ? inside a part written as %40 or %3F."
)
# Without these, a server that has vanished is waited for until the system gives up, which can take hours.
_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}


def is_postgres(location: str) -> bool:
    return bool(_SCHEME.match(location))


def parsed(location: str) -> URL:
    """Its options go to libpq."""
    if _AMBIGUOUS.search(location):
        raise StoreError(_UNPARSABLE)
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise StoreError(_UNPARSABLE) from None
    return url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query, "client_encoding": "utf8"})


def label_of(url: URL) -> str:
    """Without the options too, since some are passwords."""
    return URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()
