"""The days that a query points at: "last March", "two weeks ago", "on 7 May 2023". The wording is English."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from memreattn.index.wording import is_about_the_past
from memreattn.types import MONTHS

_MONTH_NUMBERS = {name.lower()[:end]: n for n, name in enumerate(MONTHS, start=1) for end in (3, None)} | {"sept": 9}
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {"a couple of": 2, "a few": 3, "couple of": 2, "few": 3, "a": 1} | {
    word: n
    for n, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), start=1)  # noqa: SIM905
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_PARTS = {
    "month": f"(?P<month>{'|'.join(_MONTH_NUMBERS)})",
    "whole_month": f"(?P<month>{'|'.join(MONTHS).lower()})(?!['’]s)",  # Jan and June are people too.
    "season": f"(?P<month>{'|'.join(_SEASON_STARTS)})",
    "weekday": f"(?P<weekday>{'|'.join(_WEEKDAYS)})",
    "count": rf"(?<![.\-])(?<!ty )(?P<count>\d\d?\d?|{'|'.join(_COUNTS)})",
    "unit": f"(?P<unit>{'|'.join(_UNIT_DAYS)})s?",
    "day": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "year": r"(?P<year>(?:19|20)\d\d)",
}
# "Before March" is not March. But "the week before 3 March" is told of on about that day.
_OPEN_ENDED = re.compile(r"(?<!day )(?<!week )(?<!weekend )(?<!night )\b(?:before|after|since|until) (?:the )?$")

Said = dict[str, str]


class Period(NamedTuple):
    first: date
    last: date


def period_in(query: str, today: date) -> Period | None:
    """A date with no year is the latest such date up to `today`. One that may lie ahead tells nothing."""
    text = " ".join(query.lower().replace(",", " ").split())
    for pattern, resolve in _FORMS:
        if match := pattern.search(text):
            if _OPEN_ENDED.search(text[: match.start()]):
                return None
            with suppress(ValueError, OverflowError):  # Such as 31 February.
                said = {name: part for name, part in match.groupdict().items() if part}
                return resolve(said | {"query": query}, today)
    return None


def _on_the_calendar(said: Said, today: date) -> Period | None:
    name = said.get("month", "1")
    month = _MONTH_NUMBERS.get(name) or _SEASON_STARTS.get(name) or int(name)
    first = date(int(said.get("year", today.year)), month, int(said.get("day", 1)))
    months = 3 if name in _SEASON_STARTS else 1 if "month" in said else 12
    length = relativedelta(days=1) if "day" in said else relativedelta(months=months)
    # "Last March", said in March, is the one before.
    while "year" not in said and (first + length if "last" in said else first) > today:
        first -= relativedelta(years=1)
        if first + length <= today and "last" not in said and not is_about_the_past(said["query"]):
            return None
    return Period(first, first + length - timedelta(1))


def _ago(said: Said, today: date) -> Period:
    """People round, by about half of the unit that they count in."""
    day, slack = today - _span(said), timedelta(_UNIT_DAYS[said["unit"]] // 2)
    return Period(day - slack, day + slack)


def _lately(said: Said, today: date) -> Period:
    return Period(today - _span(said), today)


def _this_or_last(said: Said, today: date) -> Period:
    starts = {"week": today - timedelta(today.weekday()), "month": today.replace(day=1)}
    start = starts.get(said["unit"], today.replace(month=1, day=1))
    return Period(start, today) if "this" in said else Period(start - _span(said), start - timedelta(1))


def _last_weekday(said: Said, today: date) -> Period:
    day = today - timedelta((today.weekday() - _WEEKDAYS.index(said.get("weekday", "sunday")) - 1) % 7 + 1)
    return Period(day if "weekday" in said else day - timedelta(1), day)


def _yesterday(said: Said, today: date) -> Period:
    day = today - timedelta(2 if "before" in said else 1)
    return Period(day, day)


def _span(said: Said) -> relativedelta:
    count = _COUNTS.get(said.get("count", "a")) or int(said["count"])
    units = {"day": relativedelta(days=1), "week": relativedelta(weeks=1), "month": relativedelta(months=1)}
    return units.get(said["unit"], relativedelta(years=1)) * count


def _form(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern.format(**_PARTS)})\b")


# The most exact come first.
_FORMS: list[tuple[re.Pattern[str], Callable[[Said, date], Period | None]]] = [
    (_form(r"{year}-(?P<month>\d\d)-{day}"), _on_the_calendar),
    (_form("{day} (?:of )?{month}(?: {year})?"), _on_the_calendar),
    (_form("{month} {day}(?: {year})?"), _on_the_calendar),
    (_form("{month} (?:of )?{year}"), _on_the_calendar),
    (_form("{season} (?:of )?{year}"), _on_the_calendar),
    (_form("{count} {unit} ago"), _ago),
    (_form("(?:in|during|month of|end of|start of|this(?! may)|(?P<last>last)) {whole_month}"), _on_the_calendar),
    (_form("(?:this|(?P<last>last)) {season}"), _on_the_calendar),
    (_form("last (?:{weekday}|weekend)"), _last_weekday),
    (_form("(?:past|the last) (?:{count} )?{unit}(?! of)"), _lately),
    (_form("(?:(?P<this>this)|last) {unit}(?! of)"), _this_or_last),
    (_form("(?P<before>day before )?yesterday|last night"), _yesterday),
    (_form("(?:in|during|of) {year}"), _on_the_calendar),
]
