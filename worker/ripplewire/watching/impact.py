"""Which past answers an event made stale."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import Row, select, tuple_

from ripplewire.answering.outcome import EVERYONE, KeyRead
from ripplewire.answering.querying.executor import run_query
from ripplewire.ledger import refs
from ripplewire.ledger.cursors import Cursor, decode_cursor
from ripplewire.ledger.effects import effects_of, regrouped_events, ultimate_target
from ripplewire.ledger.inverse_effects import across_inverses
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.questions.queue import as_answer
from ripplewire.questions.tables import questions
from ripplewire.watching.causes import differ
from ripplewire.watching.changes import ChangeLog
from ripplewire.watching.rereading import fixed_date, values_found
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import SECOND, Moment
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer
from ripplewire_producers.watches import Impact

_PAGE = 2_000
# Bounds one request. The reply's cursor leads on to older questions.
_MOST_SEARCHED = 50_000
_MOST_CHANGES = 1_000
_CLOCK_SKEW = 60 * SECOND
_ORDER = (questions.c.asked_at, questions.c.id)


def impact_of(ledger: Ledger, event: Recorded, limit: int, cursor: str | None = None) -> Impact:
    judge = _Judge(ledger, event)
    place: tuple[Any, ...] = (judge.takes_effect + _CLOCK_SKEW, "")
    if cursor:
        place = decode_cursor(cursor, int, str).after
    caused = [] if cursor else ChangeLog(ledger.database).caused_by(event.position, _MOST_CHANGES)
    impact = Impact(event=event.as_reply(ledger.zone), answers=[], changes=caused)
    asked = select(*_ORDER, questions.c.reads).where(questions.c.namespace == event.namespace)
    asked = asked.order_by(*(column.desc() for column in _ORDER)).limit(_PAGE)
    for _ in range(_MOST_SEARCHED // _PAGE):
        page = ledger.database.rows(asked.where(questions.c.asked_at <= place[0], tuple_(*_ORDER) < place))
        for asked_at, question_id, stored_reads in page:
            if reads := judge.within_reach(KeyRead(**read) for read in json.loads(stored_reads or "[]")):
                rows = ledger.database.rows(select(questions).where(questions.c.id == question_id))
                if stale := [as_answer(row) for row in rows if judge.made_stale(row, reads)]:
                    if len(impact.answers) == limit:
                        impact.next = Cursor(0, 0, place).encode()
                        return impact
                    impact.answers += stale
            place = (asked_at, question_id)
        if len(page) < _PAGE:
            return impact
    impact.next = Cursor(0, 0, place).encode()
    return impact


class _Judge:
    """Compares the ledger just before the event with the ledger just after it."""

    def __init__(self, ledger: Ledger, event: Recorded) -> None:
        self._ledger = ledger
        self._before, self._after = (
            ledger.snapshot(event.namespace, position=position) for position in (event.position - 1, event.position)
        )
        target = ultimate_target(self._after.log, event) or event
        # An edit dated ahead makes nothing stale until its date has come.
        self.takes_effect = min(max(event.recorded_at, target.valid_from), self._after.at_micros)
        effects = effects_of([event], self._before, self._after)
        of_entities = replace(effects, regrouped_relations=set())
        edits = [
            *effects.edits,
            *regrouped_events(self._after, of_entities),
            *across_inverses(of_entities, self._before, self._after),
        ]
        keys = [key for side in (self._before, self._after) for key in side.keys_of(edits)]
        self._regrouped_refs, self._regrouped_relations = effects.regrouped_refs, effects.regrouped_relations
        self._subjects = {ref for key in keys for ref in key.entity.refs}
        self._relations = {relation for key in keys for relation in key.relation_keys}
        self._has_changed: dict[tuple[KeyRead, int], bool] = {}
        self._results: dict[tuple[Query, int, int], Answer] = {}

    def within_reach(self, reads: Iterable[KeyRead]) -> list[KeyRead]:
        """Those that the event may have changed. Asks nothing of the database."""
        return [read for read in reads if self._reaches(read)]

    def made_stale(self, row: Row[*tuple[Any, ...]], reads: Iterable[KeyRead]) -> bool:
        """Whether the answer still stood before the event, and something that it read is different after."""
        request, answer = json.loads(row.request), as_answer(row)
        is_pinned = request["known_at"] is not None or request["position"] is not None
        if is_pinned or answer.position is None or answer.status == "failed":
            return False
        # An answer given after a dated edit was recorded, but before its date, goes stale on that date.
        is_ahead = answer.position >= self._after.position
        if is_ahead and row.due_at >= self.takes_effect:
            return False
        then = self._ledger.snapshot(self._after.namespace, position=answer.position).moved_to(Moment(row.due_at))
        fixed = fixed_date(request["at"], answer, then.zone)
        if is_ahead and fixed:
            return False
        then, instant = then.moved_to(fixed) if fixed else then, fixed or Moment(self.takes_effect)
        before, after = self._before.moved_to(instant), self._after.moved_to(instant)
        query = answer.query
        # Where the model filled a hop in, the query alone does not give the answer.
        if query and not differ(answer, self._result(query, then), after):
            old, new = self._result(query, before), self._result(query, after)
            # A running duration grows by itself, and stands all the same.
            standing = self._result(query, before.moved_to(Moment(then.at_micros))) if _runs_on(query) else old
            return differ(old, new, after) and not differ(answer, standing, after)
        return any(self._changes(read, instant) for read in reads) and self._stood(answer, then, before)

    def _result(self, query: Query, snapshot: Snapshot) -> Answer:
        place = (query, snapshot.position, snapshot.at_micros)
        if place not in self._results:
            try:
                self._results[place] = run_query(snapshot, query).answer
            except InvalidInput:
                self._results[place] = Answer(status="failed")
        return self._results[place]

    def _reaches(self, read: KeyRead) -> bool:
        ref = refs.entity_ref(read.subject, read.subject_id)
        relation = refs.relation_key(read.relation) if read.relation else None
        if ref in self._regrouped_refs or (
            self._regrouped_relations and relation in {None, *self._regrouped_relations}
        ):
            return True
        is_edited = bool(self._relations) and (relation is None or relation in self._relations)
        is_reached = read.inverse or read.subject == EVERYONE or ref in self._subjects
        return is_edited and is_reached and not read.identity_only

    def _changes(self, read: KeyRead, instant: Moment) -> bool:
        if (read, instant.micros) not in self._has_changed:
            old, new = (self._values(side.moved_to(instant), read) for side in (self._before, self._after))
            self._has_changed[read, instant.micros] = old != new
        return self._has_changed[read, instant.micros]

    def _stood(self, answer: Answer, then: Snapshot, before: Snapshot) -> bool:
        cited = {KeyRead(hop.subject, hop.subject_id, hop.relation) for hop in answer.hops}
        return all(self._values(then, read) == self._values(before, read) for read in cited)

    def _values(self, snapshot: Snapshot, read: KeyRead) -> frozenset[str]:
        return values_found(snapshot, read, self._after.identities)


def _runs_on(query: Query) -> bool:
    return query.wanted.kind == "duration"
