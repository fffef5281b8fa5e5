"""Fetching and streaming benchmark files."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import ijson
from platformdirs import user_cache_path

from memreattn import InputError


def fetch(url: str, name: str) -> Path:
    """The file at `url`, downloaded once into the user's cache folder."""
    path = user_cache_path("memreattn", appauthor=False) / "benchmarks" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".part")
        try:
            with urlopen(url, timeout=60) as response, partial.open("wb") as file:
                shutil.copyfileobj(response, file)
                if response.length:
                    raise OSError("the connection closed early")
        except OSError as error:
            raise InputError(f"Cannot download {url}: {error}. Download it yourself, and give its path.") from error
        partial.replace(path)
    return path


def records(path: Path) -> Iterator[dict[str, Any]]:
    """The items of a JSON array, one at a time: LongMemEval-M runs to gigabytes."""
    with path.open("rb") as file:
        try:
            yield from ijson.items(file, "item", use_float=True)
        except ijson.JSONError as error:
            raise InputError(f"{path} is not a whole JSON file: {str(error).splitlines()[0]}") from error
