"""Whether an answer that was given still stands, and until when. No model is asked."""

import json
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import NamedTuple

from sqlalchemy import select

from ripplewire.answering.outcome import KeyRead, Outcome
from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.querying.reader import Reader
from ripplewire.answering.querying.words import in_words
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.questions.queue import as_answer
from ripplewire.questions.tables import questions
from ripplewire.watching.causes import Cause, cause_in_hops, differ, statement_of
from ripplewire.watching.dependencies import Basis, basis_of
from ripplewire.watching.rereading import fixed_date, values_found
from ripplewire.work.queue import Item
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import SECOND, Moment, parse_moment
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer
from ripplewire_producers.watches import Revision, StoredAnswer

# How many of its facts' coming dates an answer is tried at.
_MOST_DATES = 50


class Given(NamedTuple):
    """An answer, and the instant at which it was given. `at` is the question's own, if it had one."""

    answer: Answer
    instant: int
    at: str | None = None
    reads: Sequence[KeyRead] = ()


def is_pinned(request: Mapping[str, object]) -> bool:
    """No later event can change the answer to such a question."""
    return request["known_at"] is not None or request["position"] is not None


def can_be_judged(answer: Answer) -> bool:
    """A question that was not understood may be understood now, and only asking it again can tell."""
    return answer.status != "failed" and bool(answer.query or answer.hops)


def given_in(question: Item) -> Given | None:
    """None unless the stored question has an answer that later events can change."""
    request, answer = json.loads(question.request), as_answer(question)
    if is_pinned(request) or answer.position is None or answer.status == "failed":
        return None
    reads = [KeyRead(**read) for read in json.loads(question.reads or "[]")]
    return Given(answer, question.due_at - int(answer.usage.seconds * SECOND), request["at"], reads)


def with_standing(ledger: Ledger, answers: Sequence[Answer]) -> list[StoredAnswer]:
    """Stored answers, each saying whether it still stands."""
    rows = ledger.database.rows(select(questions).where(questions.c.id.in_([answer.id for answer in answers])))
    givens = {row.id: given_in(row) for row in rows}
    judges = {namespace: Judge(ledger, namespace) for namespace in {row.namespace for row in rows}}
    stored = [StoredAnswer.model_validate(dict(answer)) for answer in answers]
    asked_at = {row.id: Moment(row.asked_at).text() for row in rows}
    for answer in stored:
        answer.asked_at = asked_at.get(answer.id)
        answer.read_as = in_words(answer.query) if answer.query else None
        if not answer.finished or answer.status == "failed" or answer.id not in givens:
            continue
        given = givens[answer.id]
        answer.revision = given and judges[answer.namespace].revision(given)
        if answer.revision or not given or can_be_judged(answer):
            answer.stands = answer.revision is None
    return stored


class Judge:
    """Judges answers against one namespace as it is now. Each query is run once."""

    def __init__(self, ledger: Ledger, namespace: str) -> None:
        self._ledger = ledger
        self.now = ledger.snapshot(namespace)
        self._reader = Reader(self.now)
        self._outcomes: dict[tuple[Query, int, int], Outcome] = {}

    def present(self, given: Given) -> Given | None:
        """The answer as it would be now. None if only asking again can give it."""
        return self._brought_to(given, self._now_for(given))

    def revision_since(self, given: Given, position: int) -> Revision | None:
        """How the answer has changed since the ledger was at that position."""
        known = self._ledger.snapshot(self.now.namespace, position=position)
        seen = self._brought_to(given, known.moved_to(Moment(self._now_for(given).at_micros)))
        return seen and self.revision(seen)

    def revision(self, given: Given, latest: Given | None = None) -> Revision | None:
        """None while it stands. `latest` is a later answer to the same question."""
        new = self.present(latest or given)
        if new and self._agree(given, new):
            return None
        then, now = self._then(given), self._now_for(given)
        cause = (new and cause_in_hops(given.answer, new.answer, then, now)) or self._sought_cause(given, then, now)
        return _revision(given, new, cause, _dated(cause, then, now), now.zone)

    def upcoming(self, given: Given, until: int) -> Revision | None:
        """For an answer that stands: how the first scheduled start or end that changes it will do so."""
        if self._now_for(given) is not self.now:
            return None
        before = self.now
        for _ in range(_MOST_DATES):
            basis = self._basis(given, before)
            instant = basis.expires_at(before)
            if instant is None or instant > until:
                break
            after = before.moved_to(Moment(instant))
            new = self._brought_to(given, after)
            if not (new and self._agree(given, new)):
                cause = (new and cause_in_hops(given.answer, new.answer, before, after)) or _next_date(basis, before)
                stale_from = _dated(cause, before, after) or Moment(instant).text(after.zone)
                return _revision(given, new, cause, stale_from, after.zone)
            before = after
        return None

    def _brought_to(self, given: Given, snapshot: Snapshot) -> Given | None:
        old = given.answer
        if old.query:
            new = Given(self._run(old.query, snapshot).answer, snapshot.at_micros, given.at)
            if self._agree(given, new):
                return new
            # Where the model filled a hop in, the query alone gave no answer, and may give none now.
            past = self._run(old.query, self._then(given)).answer
            is_now_known = new.answer.status in ("answered", "vacant") and differ(past, new.answer, self.now)
            if is_now_known or not differ(old, past, self.now):
                return new
        then, identities = self._then(given), self.now.identities
        is_unchanged = all(
            values_found(then, read, identities) == values_found(snapshot, read, identities) for read in _reads(given)
        )
        return given if is_unchanged else None

    def _agree(self, old: Given, new: Given) -> bool:
        """A running duration grows by itself, and stands for as long as the same tenure runs."""
        if not differ(old.answer, new.answer, self.now):
            return True
        return _is_a_duration(old.answer) and bool(old.answer.hops) and self._tenures(old) == self._tenures(new)

    def _tenures(self, given: Given) -> set[object]:
        def if_past(end: str | None) -> str | None:
            return end if end and parse_moment(end, self.now.zone).micros <= given.instant else None

        return {(statement_of(hop, self.now), hop.valid_from, if_past(hop.valid_to)) for hop in given.answer.hops}

    def _sought_cause(self, given: Given, then: Snapshot, now: Snapshot) -> Cause:
        """No hop shows an alias or a rule, so the ledger is halved until the event is found."""

        def is_stale_at(position: int) -> bool:
            known = self._ledger.snapshot(now.namespace, position=position).moved_to(Moment(now.at_micros))
            new = self._brought_to(given, known)
            return not (new and self._agree(given, new))

        if is_stale_at(then.position):
            return _next_date(self._basis(given, then), then)
        position = bisect_left(range(now.position + 1), True, lo=then.position + 1, key=is_stale_at)
        event = next(iter(now.log.at_positions([position])), None)
        return Cause("edit", event) if event else Cause("retry", None)

    def _basis(self, given: Given, snapshot: Snapshot) -> Basis:
        answer = given.answer
        _, reads, stale_at = self._run(answer.query, snapshot) if answer.query else Outcome(answer, [])
        if not answer.query or any(hop.origin == "model" for hop in answer.hops):
            reads = [*reads, *_reads(given)]
        return basis_of(snapshot, None, Outcome(answer, reads, None if _is_a_duration(answer) else stale_at))

    def _run(self, query: Query, snapshot: Snapshot) -> Outcome:
        place = (query, snapshot.position, snapshot.at_micros)
        if place not in self._outcomes:
            try:
                self._outcomes[place] = run_query(snapshot, query, reader=self._reader)
            except InvalidInput as error:
                self._outcomes[place] = Outcome(Answer(status="failed", reason=str(error)), [])
        return self._outcomes[place]

    def _now_for(self, given: Given) -> Snapshot:
        fixed = fixed_date(given.at, given.answer, self.now.zone)
        return self.now.moved_to(fixed) if fixed else self.now

    def _then(self, given: Given) -> Snapshot:
        instant = fixed_date(given.at, given.answer, self.now.zone) or Moment(given.instant)
        return self._ledger.snapshot(self.now.namespace, position=given.answer.position).moved_to(instant)


def _reads(given: Given) -> set[KeyRead]:
    return {*given.reads, *(KeyRead(hop.subject, hop.subject_id, hop.relation) for hop in given.answer.hops)}


def _is_a_duration(answer: Answer) -> bool:
    return answer.query is not None and answer.query.wanted.kind == "duration"


def _next_date(basis: Basis, snapshot: Snapshot) -> Cause:
    dated = basis.next_date(snapshot)
    return Cause("date", dated[1] if dated else None)


def _dated(cause: Cause, then: Snapshot, now: Snapshot) -> str | None:
    """The cause's own start or end, if that came between the two and after its recording; else its recording."""
    if not (event := cause.event):
        return None
    since = max(then.at_micros, event.recorded_at)
    dates = (date for date in (event.start, event.expiry) if date and since < date.micros <= now.at_micros)
    return next(dates, Moment(event.recorded_at)).text(now.zone)


def _revision(old: Given, new: Given | None, cause: Cause, stale_from: str | None, zone: tzinfo) -> Revision:
    return Revision(
        old=old.answer.answer,
        new=new.answer.answer if new else None,
        old_status=old.answer.status,
        new_status=new.answer.status if new else None,
        trigger=cause.trigger,
        cause=cause.event and cause.event.as_reply(zone),
        stale_from=stale_from,
    )
