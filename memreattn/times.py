"""Times as callers give them."""

from datetime import UTC, date, datetime, time, timedelta

from memreattn.errors import InputError

TimeLike = datetime | date | str | int | float

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_time(value: TimeLike, *, end_of_day: bool = False) -> datetime:
    """A datetime with a zone. A given zone is kept, so the day stays the day where it was said; none means local.

    A day with no hour is its first moment, or with `end_of_day` its last.
    """
    try:
        moment = _from_iso(value.strip()) if isinstance(value, str) else value
        if isinstance(moment, datetime):
            return moment if moment.utcoffset() is not None else moment.astimezone()
        if isinstance(moment, date):
            return datetime.combine(moment, time.max if end_of_day else time.min).astimezone()
        if not isinstance(moment, bool):
            return datetime.fromtimestamp(moment, UTC).astimezone()
    except (ValueError, TypeError, OverflowError, OSError):
        pass
    raise InputError(
        f"{value!r:.80} is not a time. Give a datetime, ISO text such as 2024-05-08T14:30, or Unix seconds."
    )


def microseconds(moment: datetime) -> int:
    """Since 1970, exactly: the number by which times are ordered and compared."""
    return (moment - _EPOCH) // timedelta(microseconds=1)


def _from_iso(text: str) -> date:
    return date.fromisoformat(text) if len(text) <= len("2024-05-08") else datetime.fromisoformat(text)
