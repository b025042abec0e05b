"""A question's dates, for the strategies that read the ledger at one instant, and for watches."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.outcome import Outcome
from ripplewire.answering.withholding import not_understood
from ripplewire.language.dates import first_day, last_day
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.replies import Answer

Strategy = Callable[[Inquiry], Outcome]


def on_its_day(strategy: Strategy) -> Strategy:
    """A date in the question means its first day; or its last, if the ledger has an answer only for that."""

    def answer(inquiry: Inquiry) -> Outcome:
        question = inquiry.question
        if not question.dates:
            return strategy(inquiry)
        period = question.dates[0].period
        if not names_one_time(inquiry) or not period.since or not period.until:
            return not_understood([question.text[date.start : date.end] for date in question.dates])
        outcomes = []
        for day in dict.fromkeys((first_day(period.since), last_day(period.until))):
            outcome = strategy(replace(inquiry, snapshot=inquiry.snapshot.moved_to(day), when=day.isoformat()))
            outcome.answer.thought = f"As of {day}: {outcome.answer.thought or ''}".strip()
            outcomes.append(outcome)
            if is_from_the_ledger(outcome.answer):
                break
        chosen = outcomes[-1] if is_from_the_ledger(outcomes[-1].answer) else outcomes[0]
        return Outcome(chosen.answer, [read for outcome in outcomes for read in outcome.reads])

    return answer


def names_one_time(inquiry: Inquiry) -> bool:
    """One year, month or day, and no range."""
    periods = [date.period for date in inquiry.question.dates]
    return len(periods) == 1 and periods[0].since is not None and periods[0].since == periods[0].until


def when_its_dates_move(inquiry: Inquiry) -> int | None:
    """ "Yesterday" is another day tomorrow."""
    if not any(date.is_relative for date in inquiry.question.dates):
        return None
    snapshot = inquiry.snapshot
    return parse_moment(snapshot.at.astimezone(snapshot.zone).date() + timedelta(days=1), snapshot.zone).micros


def is_from_the_ledger(answer: Answer) -> bool:
    return answer.status == "answered" and all(hop.origin == "ledger" for hop in answer.hops)
