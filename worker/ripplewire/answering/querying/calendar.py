"""Periods as stretches of time, and how long a tenure lasted."""

from datetime import datetime, tzinfo
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from ripplewire.ledger.log import EARLIEST, LATEST
from ripplewire_producers.moments import SECOND, Moment, parse_moment, to_datetime, to_micros
from ripplewire_producers.queries import Period

_COARSE_TO_FINE = ("year", "month", "day", "instant")
_ONE = {"year": relativedelta(years=1), "month": relativedelta(months=1), "day": relativedelta(days=1)}
_DAY = 86_400 * SECOND


class Window(NamedTuple):
    """From `start` up to, and not at, `end`."""

    start: int
    end: int

    @classmethod
    def at(cls, instant: int) -> "Window":
        return cls(instant, instant + 1)

    def has(self, moment: Moment | None) -> bool:
        return moment is not None and self.start <= moment.micros < self.end


def whole_of(period: Period, zone: tzinfo) -> Window:
    """With an end that is left out standing for all time."""
    starts, ends = [EARLIEST], [LATEST]
    if period.since:
        starts.append(parse_moment(period.since, zone).micros)
    if period.after:
        starts.append(end_of(parse_moment(period.after, zone), zone))
    if period.until:
        ends.append(end_of(parse_moment(period.until, zone), zone))
    if period.before:
        ends.append(parse_moment(period.before, zone).micros)
    return Window(max(starts), min(ends))


def window_of(period: Period, now: int, zone: tzinfo) -> Window:
    """A period stops at now, unless it names a date that is still to come."""
    whole = whole_of(period, zone)
    return whole if dates_ahead(period, now, zone) else Window(whole.start, min(whole.end, now + 1))


def dates_ahead(period: Period, now: int, zone: tzinfo) -> list[int]:
    dates = [parse_moment(date, zone).micros for date in (period.since, period.until, period.before) if date]
    if period.after:
        dates.append(end_of(parse_moment(period.after, zone), zone))
    return [date for date in dates if date > now]


def end_of(moment: Moment, zone: tzinfo) -> int:
    """The first instant after the year, month or day in which it falls."""
    if moment.precision == "instant":
        return moment.micros + 1
    try:
        return to_micros((_floor(moment.micros, moment.precision, zone) + _ONE[moment.precision]).replace(tzinfo=zone))
    except (ValueError, OverflowError):  # The calendar ends with the year 9999.
        return LATEST


class Length(NamedTuple):
    """By the calendar, so that two terms of four years are equal whatever their leap days. Longer sorts later."""

    years: int
    months: int
    days: int
    seconds: int


def length_of(start: Moment, end: Moment, zone: tzinfo) -> Length:
    apart = relativedelta(_local(end.micros, zone), _local(start.micros, zone))
    return Length(apart.years, apart.months, apart.days, apart.hours * 3_600 + apart.minutes * 60 + apart.seconds)


def duration(start: Moment, end: Moment, zone: tzinfo) -> str:
    """Such as "4 years, 1 month", and no finer than the coarser of the two dates."""
    precision = min(start.precision, end.precision, key=_COARSE_TO_FINE.index)
    if precision == "instant" and end.micros - start.micros < _DAY:
        hours, minutes = divmod((end.micros - start.micros) // (60 * SECOND), 60)
        return _counted({"hour": hours, "minute": minutes}) or "less than a minute"
    unit = "day" if precision == "instant" else precision
    apart = relativedelta(_floor(end.micros, unit, zone), _floor(start.micros, unit, zone))
    return _counted({"year": apart.years, "month": apart.months, "day": apart.days}) or f"less than a {unit}"


def so_far(start: Moment, now: int) -> Moment:
    """Now, as the end of a tenure that still runs. It is counted in days at the finest."""
    return Moment(now, "day" if start.precision == "instant" else start.precision)


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {unit}" if count == 1 else f"{count} {unit}s" for unit, count in counts.items() if count)


def _floor(instant: int, unit: str, zone: tzinfo) -> datetime:
    day = _local(instant, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    if unit == "year":
        return day.replace(month=1, day=1)
    return day.replace(day=1) if unit == "month" else day


def _local(instant: int, zone: tzinfo) -> datetime:
    """As a clock on the wall shows it."""
    try:
        return to_datetime(instant).astimezone(zone).replace(tzinfo=None)
    except OverflowError:  # The first or last day of the calendar has no date in some zones.
        return to_datetime(instant).replace(tzinfo=None)
