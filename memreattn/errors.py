"""Every error names its cause and a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class MemreattnError(Exception):
    """The base of all errors that memreattn raises."""


class InputError(MemreattnError, ValueError):
    """A message, file, query or argument cannot be used. Nothing was changed."""


class SettingsError(MemreattnError, ValueError):
    """A setting is unknown or has an impossible value."""


class StoreError(MemreattnError):
    """The store cannot be opened, read or written."""


class ModelError(MemreattnError):
    """A model cannot be loaded, or its attention cannot be read."""


class AnswererError(MemreattnError):
    """The model or server that writes answers failed."""


class MissingExtraError(MemreattnError, ImportError):
    """A server or an adapter was asked for without the packages that it needs."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports that an optional extra supplies."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f'This needs the {extra} extra ({error}): pip install ".[{extra}]"') from error
