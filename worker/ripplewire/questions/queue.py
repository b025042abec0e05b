"""The life of a question in SQL: queued, claimed under a lease, finished."""

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, delete, func, select, update

from ripplewire.questions.tables import questions
from ripplewire.storage.database import Database
from ripplewire_producers.errors import BacklogFull, InvalidInput, NotFound
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.replies import Answer, QuestionRequest
from ripplewire_producers.submissions import new_id
from ripplewire_producers.text import storable

LEASE = 15 * SECOND
# A crash takes down every question in flight. After this many, each runs apart from other suspects...
SUSPECT_CRASHES = 2
# ...so only the culprit gets to this many, and is parked.
MOST_CRASHES = 4
FINAL = ("answered", "vacant", "unknown", "ambiguous", "failed")


@dataclass(frozen=True)
class Claimed:
    id: str
    claim: str
    request: QuestionRequest
    is_suspect: bool
    trouble_since: int | None
    began: float = field(default_factory=time.monotonic)


class QuestionQueue:
    def __init__(self, database: Database, backlog_limit: int) -> None:
        self._database = database
        self._backlog_limit = backlog_limit

    def submit(self, requests: Sequence[QuestionRequest], ids: Sequence[str] | None = None) -> tuple[int, list[Answer]]:
        """How many were new, and all as they stand. An id that is there is left alone, so resending is harmless."""
        ids = ids or [new_id() for _ in requests]
        known = {row.id for row in self._database.rows(select(questions.c.id).where(questions.c.id.in_(ids)))}
        first = now_micros() - len(ids)
        rows = [
            {"id": question_id, "namespace": request.namespace, "request": json.dumps(request.model_dump())}
            | {"status": "queued", "asked_at": first + index, "due_at": first + index, "crashes": 0}
            for index, (question_id, request) in enumerate(zip(ids, requests, strict=True))
            if question_id not in known
        ]
        if rows:
            if self._count_up_to("queued", self._backlog_limit) >= self._backlog_limit:
                raise BacklogFull(f"{self._backlog_limit:,} questions are waiting, which is the limit; try again soon")
            with self._database.write() as connection:
                connection.execute(self._database.insert(questions).on_conflict_do_nothing(), rows)
        return len(rows), self.get_many(ids)

    def get(self, question_id: str) -> Answer:
        return self.get_many([question_id])[0]

    def get_many(self, ids: Sequence[str]) -> list[Answer]:
        rows = {
            row.id: row
            for row in self._database.rows(select(questions).where(questions.c.id.in_([*map(storable, ids)])))
        }
        if missing := [question_id for question_id in ids if question_id not in rows]:
            raise NotFound(f"there is no question with the id {storable(missing[0])[:100]}")
        return [as_answer(rows[question_id]) for question_id in ids]

    def newest(self, namespace: str, status: str | None, limit: int, before: str | None = None) -> list[Answer]:
        query = select(questions).where(questions.c.namespace == namespace)
        if status:
            query = query.where(questions.c.status == status)
        if before:
            query = query.where(questions.c.asked_at < _asked_at(before))
        return [as_answer(row) for row in self._database.rows(query.order_by(questions.c.asked_at.desc()).limit(limit))]

    def retry(self, question_id: str) -> Answer:
        """Queue a failed question again."""
        fresh = {"status": "queued", "due_at": now_micros(), "crashes": 0}
        cleared = dict.fromkeys(("trouble", "trouble_since", "answer", "reads"))
        if not self._update(questions.c.id == question_id, questions.c.status == "failed", **fresh, **cleared):
            raise InvalidInput(
                "id", f"only a failed question can be retried, and this one is {self.get(question_id).status}"
            )
        return self.get(question_id)

    def claim(self, *, accept_suspects: bool) -> Claimed | None:
        """Take the longest-waiting question that is due."""
        now = now_micros()
        due = select(questions.c.id).where(questions.c.status == "queued", questions.c.due_at <= now)
        if not accept_suspects:
            due = due.where(questions.c.crashes < SUSPECT_CRASHES)
        due = due.order_by(questions.c.due_at).limit(1)
        if not self._database.rows(due):
            return None
        take = update(questions).where(questions.c.id == due.with_for_update(skip_locked=True).scalar_subquery())
        with self._database.write() as connection:
            values = {"status": "running", "claim": new_id(), "due_at": now + LEASE}
            row = connection.execute(take.values(values).returning(questions)).first()
        if row is None:
            return None
        request = QuestionRequest.model_validate(json.loads(row.request))
        return Claimed(row.id, row.claim, request, row.crashes >= SUSPECT_CRASHES, row.trouble_since)

    def renew(self, claimed: Collection[Claimed]) -> None:
        self._update_claimed(claimed, due_at=now_micros() + LEASE)

    def release(self, claimed: Collection[Claimed]) -> None:
        """Hand questions back untried, as a worker does when it is told to stop."""
        self._update_claimed(claimed, status="queued", due_at=0)

    def postpone(self, claimed: Claimed, trouble: str, seconds: float) -> None:
        now = now_micros()
        since = claimed.trouble_since or now
        due_at = now + int(seconds * SECOND)
        self._update_claimed([claimed], status="queued", due_at=due_at, trouble=storable(trouble), trouble_since=since)

    def finish(self, claimed: Claimed, answer: Answer, reads: Sequence[dict[str, Any]] = ()) -> None:
        # ASCII JSON can hold anything that a model writes, NUL and lone surrogates included.
        stored = {"answer": json.dumps(answer.model_dump()), "reads": json.dumps(reads)}
        self._update_claimed([claimed], status=answer.status, due_at=now_micros(), trouble=None, **stored)

    def recover(self) -> None:
        """Queue again the questions whose worker died, and park those that keep killing it."""
        now = now_micros()
        lapsed = (questions.c.status == "running", questions.c.due_at < now)
        if self._database.rows(select(questions.c.id).where(*lapsed).limit(1)):
            reason = f"parked: its worker crashed {MOST_CRASHES} times while answering it"
            parked = {"status": "failed", "due_at": now, "trouble": reason}
            self._update(*lapsed, questions.c.crashes + 1 >= MOST_CRASHES, **parked)
            self._update(*lapsed, status="queued", due_at=0, crashes=questions.c.crashes + 1)

    def due(self, most: int) -> int:
        """How many questions could be claimed now, counting no further than `most`."""
        return self._count_up_to("queued", most, questions.c.due_at <= now_micros())

    def counts(self, namespace: str | None = None) -> dict[str, int]:
        query = select(questions.c.status, func.count()).group_by(questions.c.status)
        rows = self._database.rows(query.where(questions.c.namespace == namespace) if namespace else query)
        return dict.fromkeys(("queued", "running", *FINAL), 0) | {row[0]: row[1] for row in rows}

    def oldest_waiting_seconds(self) -> float:
        asked_at = self._database.value(select(func.min(questions.c.asked_at)).where(questions.c.status == "queued"))
        return max(0.0, (now_micros() - asked_at) / SECOND) if asked_at else 0.0

    def forget_finished_before(self, micros: int, most: int = 5_000) -> int:
        old = select(questions.c.id).where(questions.c.status.in_(FINAL), questions.c.due_at < micros).limit(most)
        with self._database.write() as connection:
            return connection.execute(delete(questions).where(questions.c.id.in_(old))).rowcount

    def _count_up_to(self, status: str, most: int, *conditions: Any) -> int:
        some = select(questions.c.status).where(questions.c.status == status, *conditions).limit(most).subquery()
        return int(self._database.value(select(func.count()).select_from(some)))

    def _update_claimed(self, claimed: Collection[Claimed], **values: Any) -> None:
        if claimed:
            ours = (questions.c.id.in_([c.id for c in claimed]), questions.c.claim.in_([c.claim for c in claimed]))
            self._update(*ours, questions.c.status + "" == "running", **values)

    def _update(self, *conditions: Any, **values: Any) -> int:
        with self._database.write() as connection:
            return connection.execute(update(questions).where(*conditions).values(values)).rowcount


def as_answer(row: Row[Any]) -> Answer:
    stored = json.loads(row.answer) if row.answer else {"reason": row.trouble}
    asked = QuestionRequest.model_construct(**json.loads(row.request)).as_asked()
    return Answer.model_validate(stored | asked | {"id": row.id, "status": row.status})


def _asked_at(question_id: str) -> Any:
    return select(questions.c.asked_at).where(questions.c.id == storable(question_id)).scalar_subquery()
