"""Progress bars for work that turns out to be long."""

from typing import NoReturn

from tqdm import tqdm


def progress_bar(doing: str, total: int | None, unit: str, *, enabled: bool = True) -> "tqdm[NoReturn]":
    """A bar on stderr that appears after a second, only in a terminal, and leaves no trace."""
    hidden = None if enabled else True  # With None, tqdm checks for a terminal.
    return tqdm(desc=doing, total=total, unit=unit, unit_scale=True, delay=1, leave=False, disable=hidden)
