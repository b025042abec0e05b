"""Which of the user's refs, such as articles, rest on answers that are now wrong or soon will be."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Table, func, select, update

from ripplewire.ledger.cursors import Cursor, decode_cursor
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.log import LATEST
from ripplewire.questions.queue import QuestionQueue, request_of
from ripplewire.questions.tables import questions
from ripplewire.watching.schedule import LOCK
from ripplewire.watching.standing import Given, Judge, can_be_judged, given_in, is_pinned
from ripplewire.watching.tables import watches
from ripplewire.work.queue import Item
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.replies import Answer, QuestionStatus
from ripplewire_producers.watches import Revision, SettledRef, StaleRef, StaleRefs, UncheckedRef

_REFS_AT_ONCE = 200
# Bounds one request. The reply's cursor leads on.
_MOST_CHECKED = 10_000


class _Cited(NamedTuple):
    """`given` is what the ref is taken to say, once there is an answer. A watch also has a `latest` one."""

    kind: Literal["answer", "watch"]
    row: Item
    status: QuestionStatus
    given: Given | None = None
    latest: Given | None = None

    @property
    def citation(self) -> dict[str, Any]:
        question = json.loads(self.row.request)["question"]
        return {"ref": self.row.ref, "kind": self.kind, "id": self.row.id, "question": question}


class Refs:
    """Those of one namespace, as it is when this is made."""

    def __init__(self, ledger: Ledger, namespace: str) -> None:
        self._database = ledger.database
        self._namespace = namespace
        self._judge = Judge(ledger, namespace)

    def stale(
        self, ref: str | None = None, until: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> StaleRefs:
        """In the order of the refs. A page ends after the ref with which it reaches `limit`."""
        judge = self._judge
        horizon = parse_moment(until, judge.now.zone, "until").micros if until else LATEST
        after = decode_cursor(cursor, str).after[0] if cursor else ""
        page = StaleRefs(position=judge.now.position)
        for one, all_cited in self._by_ref(ref, after):
            if len(page.stale) + len(page.upcoming) + len(page.unchecked) >= limit or page.checked >= _MOST_CHECKED:
                page.next = Cursor(0, 0, (after,)).encode()
                break
            for cited in all_cited:
                self._enter(page, cited, horizon)
            after = one
        return page

    def mark_corrected(self, ref: str, queue: QuestionQueue, position: int | None = None) -> SettledRef:
        """The ref now says what the ledger does. Its stale stored answers are asked again.

        Raises `InvalidInput` if an answer has changed since `position`, where the user last looked.
        """
        self._counted(ref)
        stale = list(filter(self._revision, self._cited([ref])))
        for cited in stale:
            if position is not None and cited.given and self._judge.revision_since(cited.given, position):
                question = cited.citation["question"]
                raise InvalidInput("position", f"the answer to {question!r} has changed again; look at it first")
        asked = [request_of(cited.row) for cited in stale if cited.kind == "answer"]
        queue.submit(asked)
        # With no baseline, a watch takes its next answer for one.
        watched = (cited for cited in stale if cited.kind == "watch")
        presents = {cited.row.id: cited.latest and self._judge.present(cited.latest) for cited in watched}
        with self._database.write(LOCK) as connection:
            for watch_id, present in presents.items():
                baseline = present and json.dumps(present.answer.model_dump())
                values = {"baseline": baseline, "baseline_instant": present and present.instant}
                connection.execute(update(watches).where(watches.c.id == watch_id).values(values))
        return SettledRef(ref=ref, answers=len(asked), watches=len(presents))

    def forget(self, ref: str) -> SettledRef:
        """Its stored answers and watches stay, without it."""
        counted = self._counted(ref)
        with self._database.write(LOCK) as connection:
            for table in (questions, watches):
                for row in connection.execute(select(table.c.id, table.c.request).where(self._has(table, [ref]))).all():
                    request = json.dumps(json.loads(row.request) | {"ref": None})
                    connection.execute(update(table).where(table.c.id == row.id).values(ref=None, request=request))
        return counted

    def _enter(self, page: StaleRefs, cited: _Cited, horizon: int) -> None:
        if revision := self._revision(cited):
            page.stale.append(StaleRef(**cited.citation, **dict(revision)))
        elif cited.latest and (revision := self._judge.upcoming(cited.latest, horizon)):
            page.upcoming.append(StaleRef(**cited.citation, **dict(revision)))
        elif not (cited.latest and can_be_judged(cited.latest.answer)):
            page.unchecked.append(UncheckedRef(**cited.citation, status=cited.status))
            return
        page.checked += 1

    def _revision(self, cited: _Cited) -> Revision | None:
        return cited.given and self._judge.revision(cited.given, cited.latest)

    def _counted(self, ref: str) -> SettledRef:
        answers, watched = (
            self._database.value(select(func.count()).where(self._has(table, [ref]))) for table in (questions, watches)
        )
        if not answers and not watched:
            raise NotFound(f"no stored answer or watch has the ref {ref[:100]} in the namespace {self._namespace}")
        return SettledRef(ref=ref, answers=answers, watches=watched)

    def _by_ref(self, only: str | None, after: str) -> Iterator[tuple[str, list[_Cited]]]:
        if only:
            yield only, self._cited([self._counted(only).ref])
            return
        while refs := self._refs_after(after):
            by_ref: dict[str, list[_Cited]] = {ref: [] for ref in refs}
            for cited in self._cited(refs):
                by_ref[cited.row.ref].append(cited)
            yield from by_ref.items()
            after = refs[-1]

    def _refs_after(self, after: str) -> list[str]:
        found: set[str] = set()
        for table in (questions, watches):
            later = select(table.c.ref).where(table.c.namespace == self._namespace, table.c.ref > after).distinct()
            found.update(row.ref for row in self._database.rows(later.order_by(table.c.ref).limit(_REFS_AT_ONCE)))
        return sorted(found)[:_REFS_AT_ONCE]

    def _cited(self, refs: Sequence[str]) -> list[_Cited]:
        """Of one question that was asked several times under a ref, the latest that did not fail counts."""
        asked = self._database.rows(select(questions).where(self._has(questions, refs)))
        latest = {}
        for row in sorted(asked, key=lambda row: (row.status != "failed", row.asked_at)):
            if not is_pinned(request := json.loads(row.request)):
                latest[row.ref, request["question"], request["at"]] = row
        watched = self._database.rows(select(watches).where(self._has(watches, refs)).order_by(watches.c.id))
        return [*map(_cited_answer, latest.values()), *map(_cited_watch, watched)]

    def _has(self, table: Table, refs: Sequence[str]) -> ColumnElement[bool]:
        return (table.c.namespace == self._namespace) & table.c.ref.in_(refs)


def _cited_answer(row: Item) -> _Cited:
    given = given_in(row)
    return _Cited("answer", row, row.status, given, given)


def _cited_watch(row: Item) -> _Cited:
    if not row.baseline:
        has_failed = row.answer and json.loads(row.answer)["status"] == "failed"
        return _Cited("watch", row, "failed" if has_failed else "queued")
    at = json.loads(row.request)["at"]
    given = Given(Answer.model_validate(json.loads(row.baseline)), row.baseline_instant, at)
    latest = Given(Answer.model_validate(json.loads(row.answer)), row.instant, at)
    return _Cited("watch", row, latest.answer.status, given, given if latest.answer.status == "failed" else latest)
