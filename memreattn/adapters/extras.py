"""What to say when a framework is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from memreattn.errors import MemreattnError


class MissingExtraError(MemreattnError, ImportError):
    """An adapter was imported without its framework."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f'This adapter needs the {extra} extra ({error}): pip install ".[{extra}]"') from error
