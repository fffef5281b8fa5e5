"""Times as files spell them."""

import re
import reprlib
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from dateutil import parser

from memreattn.errors import InputError
from memreattn.times import to_time

_NUMBER = re.compile(r"\d{1,19}([.,]\d+)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?\d\d")
# JavaScript's "GMT+0200 (Central European Summer Time)", whose sign dateutil would turn round as POSIX does.
_ZONE_NAMES_AT_OFFSET = re.compile(r"(GMT|UTC)(?=[+-]\d)|\(\D+\)$")
# Only abbreviations with one common meaning: CST, IST and BST each have several.
_ZONE_HOURS = {"CET": 1, "CEST": 2, "JST": 9, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = range(20_000, 80_000)  # 1954 to 2119.
_UNIX_SECONDS = range(10**8, 10**11)  # 1973 to 5138.
_LONGEST_SPELLING = 100


class DateOrder:
    """Whether one file puts the day or the month first, as far as its dates show."""

    def __init__(self) -> None:
        self._examples: dict[bool, str] = {}

    def observe(self, value: object, position: str) -> None:
        first, second, _ = _day_and_month(value)
        if min(first, second) <= 12 < max(first, second) <= 31:
            self._examples.setdefault(first > 12, f"{value!r} at {position}")

    def day_first(self, value: object, position: str) -> bool:
        first, second, separator = _day_and_month(value)
        if not reads_two_ways(value):
            return second <= 12 < first <= 31
        if len(self._examples) == 1:
            return True in self._examples
        if not self._examples and separator == ".":
            return True  # Wherever dates have dots and end in the year, the day comes first.
        examples = " and ".join(self._examples.values())
        raise InputError(
            f"At {position}, {value!r} could have the day or the month first, and "
            + (f"the file has both {examples}. " if examples else "no other date in the file tells which. ")
            + "Write the dates with the year first, as in 2024-05-08 14:30."
        )


def reads_two_ways(value: object) -> bool:
    first, second, _ = _day_and_month(value)
    return first != second and max(first, second) <= 12


def file_time(value: Any, *, day_first: bool = False) -> datetime | None:
    """ISO text, a date in English, Unix seconds to nanoseconds, or a spreadsheet's day number. Never a guessed part."""
    text = "" if value is None else " ".join(str(value).split())
    if not text:
        return None
    with suppress(ValueError, OverflowError):
        if len(text) <= _LONGEST_SPELLING:
            return to_time(_from_number(text) if _NUMBER.fullmatch(text) else _from_words(text, day_first))
    raise InputError(
        f"{reprlib.repr(value)} is not a whole date in a known zone. "
        "Write it as 2024-05-08 14:30 or 2024-05-08T14:30+02:00, or leave it empty."
    )


def _day_and_month(value: object) -> tuple[int, int, str]:
    """The two numbers that open a date like 08/05/2024, and what parts them. Zeros for any other spelling."""
    match = isinstance(value, str) and len(value) <= _LONGEST_SPELLING and _DAY_AND_MONTH.search(value)
    return (int(match[1]), int(match[3]), match[2]) if match else (0, 0, "")


def _from_number(text: str) -> datetime | float:
    number = float(text.replace(",", "."))
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 24 * 60 * 60))
    if text.isdigit() and len(text) in (len("20240508"), len("20240508143000")):
        return _from_words(text, day_first=False)
    for per_second in (1, 10**3, 10**6, 10**9):
        if int(number / per_second) in _UNIX_SECONDS:
            return number / per_second
    raise ValueError(text)


def _from_words(text: str, day_first: bool) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _ZONE_NAMES_AT_OFFSET.sub("", text)
    # dateutil fills a missing year, month or day from the default, so two defaults expose it.
    one, other = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name] * 60 * 60
