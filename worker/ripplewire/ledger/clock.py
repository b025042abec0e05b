"""Keeping the ledger right when a clock steps back.

Events that were recorded before a step cannot have happened after it. So those that have no `time` of their own are
read as stamped just before the step, in the order of their positions. No row is rewritten.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, bindparam, func, insert, select

from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import clock_steps, events
from ripplewire.storage.database import Database
from ripplewire_producers.moments import SECOND, Moment, now_micros
from ripplewire_producers.submissions import Submission

_HOUR = 3600 * SECOND
_DAY = 24 * _HOUR
# A publisher's clock may run this far ahead of ours and keep its stamps.
_AHEAD_AT_MOST = 5 * SECOND
# A smaller difference is waited out. It leaves room for such a publisher, and for two hosts that nearly agree.
LEAST_STEP = 10 * SECOND
# A clock that contradicts more of the ledger than this is itself taken to be wrong, as after a boot in 1970.
_MOST_CONTRADICTED = 7 * _DAY
# How long the first event after a step may have waited in the stream.
_LONGEST_WAIT = _HOUR

_HEAD = (
    select(*events.c["position", "recorded_at"], select(func.max(clock_steps.c.position)).scalar_subquery())
    .order_by(events.c.position.desc())
    .limit(1)
)
_STEPS = select(clock_steps).order_by(clock_steps.c.position)
# From the last step that is not after the instant, `recorded_at` passes the instant only once.
_FLOOR = (
    select(func.coalesce(func.max(clock_steps.c.position), 1))
    .where(clock_steps.c.became <= bindparam("instant"))
    .scalar_subquery()
)
_FIRST_AFTER = (
    select(*events.c["position", "recorded_at"])
    .where(events.c.recorded_at > bindparam("instant"), events.c.position + 0 >= _FLOOR)
    .order_by(events.c.recorded_at, events.c.position)
    .limit(1)
)
_FIRST_AHEAD = _FIRST_AFTER.where(events.c.position + 0 < bindparam("before"))
_LAST_BY = (
    select(events.c.position)
    .where(events.c.recorded_at <= bindparam("instant"), events.c.position + 0 >= _FLOOR)
    .order_by(events.c.recorded_at.desc(), events.c.position.desc())
    .limit(1)
)
_POSITION_AT = select(func.coalesce(_LAST_BY.scalar_subquery(), _FLOOR - 1))

_Rows = Callable[[Executable, dict[str, Any]], Sequence[Any]]


class Step(NamedTuple):
    position: int  # of the first event after it
    first_ahead: int  # the first position that was recorded later than `became`
    was: int
    became: int


class Steps:
    """Corrects the stamps of events from before the steps."""

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.all = steps
        self.ahead = range(min(step.first_ahead for step in steps), steps[-1].position) if steps else range(0)
        self._positions = [step.position for step in steps]
        # Added to a position, this gives the latest stamp that the steps from there on allow it.
        self._offsets = list(accumulate((step.became - step.position for step in reversed(steps)), min))[::-1]

    def corrected(self, event: Recorded) -> Recorded:
        if event.position not in self.ahead or event.time_precision:
            return event
        latest = event.position + self._offsets[bisect_right(self._positions, event.position)]
        if event.time <= latest:
            return event
        return event._replace(time=latest, valid_from=event.valid_from if event.valid_from_precision else latest)


class Present(NamedTuple):
    head: int
    now: int
    steps: Steps


class Clock:
    """Safe to share between threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._steps = Steps()

    def present(self) -> Present:
        head, last_recorded_at, last_step = next(iter(self._database.rows(_HEAD)), (0, 0, None))
        steps = self._steps
        if last_step and last_step != steps.ahead.stop:
            steps = self._steps = Steps([Step._make(row) for row in self._database.rows(_STEPS)])
        now = now_micros()
        if _has_stepped(self._database.rows, last_recorded_at, now):
            # Nothing has been recorded since, so the step is not in the ledger yet.
            step = _step(self._database.rows, head + 1, last_recorded_at, now)
            return Present(head, now, Steps([*(known for known in steps.all if known.position <= head), step]))
        return Present(head, max(now, last_recorded_at), steps)

    def position_at(self, instant: int) -> int:
        """The last position that had been recorded by then."""
        return int(self._database.value(_POSITION_AT, {"instant": instant}))

    def describe_skew(self) -> str | None:
        """How this machine's clock and the ledger's times of recording disagree, or lately did."""
        head, now, steps = self.present()
        if (behind := now - now_micros()) > LEAST_STEP:
            return (
                f"this machine's clock is {_length(behind)} behind the last event, recorded at {Moment(now).text()}. "
                "That contradicts over a week of the ledger, so the ledger keeps to its own time"
            )
        lately = [step for step in steps.all if step.was + _DAY > now and step.became + _MOST_CONTRADICTED > now]
        if not lately:
            return None
        step = lately[-1]
        if step.position > head:
            what = f"this machine's clock is {_length(step.was - step.became)} behind the ledger's last event"
        else:
            what = f"the clock stepped back {_length(step.was - step.became)} at {Moment(step.became).text()}"
        often = f" ({len(lately):,} such steps lately: the ingest workers' clocks differ)" if len(lately) > 2 else ""
        return (
            f"{what}{often}. Positions {step.first_ahead} to {step.position - 1} were recorded up to "
            f"{Moment(step.was).text()}; those with no time of their own are read as from {Moment(step.became).text()}"
        )


class Stamper:
    """Settles the times of one batch, within its transaction."""

    def __init__(self, connection: Connection, last_recorded_at: int, submissions: Sequence[Submission]) -> None:
        self.now = now = now_micros()
        if _has_stepped(_rows_on(connection), last_recorded_at, now):
            last_recorded_at = now - _LONGEST_WAIT
        # Stamps up to this one are believed. A clock that the ledger overrules has made none that can be.
        self._believed = 0 if last_recorded_at - now > LEAST_STEP else now + _AHEAD_AT_MOST
        self._stamps = sorted(submission.stamp for submission in submissions if submission.stamp <= self._believed)
        self._doubted = len(submissions) - len(self._stamps)
        self._latest = last_recorded_at
        self.recorded_at = max(now, last_recorded_at, *self._stamps[-1:]) + self._doubted

    def checked(self, submission: Submission) -> Submission:
        """With a new stamp if its own cannot be right: after all that arrived before it, and before what follows."""
        if submission.stamp <= self._believed:
            self._latest = max(self._latest, submission.stamp)
            return submission
        following = bisect_right(self._stamps, self._latest)
        ceiling = self._stamps[following] if following < len(self._stamps) else self.now
        self._latest = max(self._latest + 1, ceiling - self._doubted)
        end = submission.event.valid_to
        if end and end.micros <= self._latest and not submission.event.valid_from:
            return submission  # It would begin after it ends.
        return submission._replace(stamp=self._latest)


def note_steps(connection: Connection, last_recorded_at: int, appended: Sequence[Recorded]) -> None:
    """Call it once they are in `events`. The steps follow from the events alone, so an import finds the same."""
    firsts = [next(batch) for _, batch in groupby(appended, key=lambda event: event.recorded_at)]
    times = pairwise([last_recorded_at, *(event.recorded_at for event in firsts)])
    for event, (was, recorded_at) in zip(firsts, times, strict=True):
        if recorded_at < was:
            stamp = recorded_at if event.time_precision else event.time
            became = min(recorded_at, max(stamp, recorded_at - _LONGEST_WAIT))
            step = _step(_rows_on(connection), event.position, was, became)
            connection.execute(insert(clock_steps), step._asdict())


def _has_stepped(rows: _Rows, last_recorded_at: int, now: int) -> bool:
    if last_recorded_at - now <= LEAST_STEP:
        return False
    [(_, first_ahead_at)] = rows(_FIRST_AFTER, {"instant": now}) or [(0, last_recorded_at)]
    return bool(last_recorded_at - first_ahead_at <= _MOST_CONTRADICTED)


def _step(rows: _Rows, position: int, was: int, became: int) -> Step:
    ahead = rows(_FIRST_AHEAD, {"instant": became, "before": position})
    return Step(position, ahead[0][0] if ahead else position, was, became)


def _rows_on(connection: Connection) -> _Rows:
    return lambda statement, parameters: connection.execute(statement, parameters).all()


def _length(micros: int) -> str:
    for unit, size in (("days", _DAY), ("hours", _HOUR), ("minutes", 60 * SECOND)):
        if micros >= 2 * size:
            return f"{round(micros / size):,} {unit}"
    return f"{round(micros / SECOND)} seconds"
