"""Questions in SQL: submitting, finishing and reading them."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import bindparam, delete, func, select

from ripplewire.models.base import Prompt
from ripplewire.questions.tables import questions
from ripplewire.storage.database import Database
from ripplewire.work.queue import Item, LeasedQueue
from ripplewire_producers.errors import BacklogFull, InvalidInput, NotFound
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.replies import Answer, QuestionRequest
from ripplewire_producers.submissions import new_id
from ripplewire_producers.text import storable

FINAL = ("answered", "vacant", "unknown", "ambiguous", "failed")
# A chat's message is stored as a question. Until it has a reply, its request also holds the conversation.
_CHAT = "chat"
_MESSAGE_KEPT = 500  # characters
# Batches go first on one turn in this many, so that a flood of single questions cannot stop them.
_BATCH_TURN = 8
_WITH_IDS = select(questions).where(questions.c.id.in_(bindparam("ids", expanding=True)))
_KNOWN_IDS = _WITH_IDS.with_only_columns(questions.c.id)
_LATELY = 10 * SECOND
_ANY_SINCE = (
    select(questions.c.status)
    .where(questions.c.status.in_(("queued", "running", *FINAL)), questions.c.due_at > bindparam("since"))
    .limit(1)
)
_WAITING = select(questions.c.status).where(questions.c.status == "queued").limit(bindparam("most"))
_COUNT_WAITING = select(func.count()).select_from(_WAITING.subquery())


class QuestionQueue(LeasedQueue):
    """Single questions go before those of batches. Within each kind, namespaces take turns in the alphabet's order."""

    table = questions
    since_column = "trouble_since"

    def __init__(self, database: Database, backlog_limit: int) -> None:
        super().__init__(database)
        self._backlog_limit = backlog_limit
        self._turns = 0
        self._last_namespace = {False: "", True: ""}  # by `in_batch`
        is_next = (questions.c.in_batch == bindparam("of_batches")) & (questions.c.namespace > bindparam("after"))
        self._next_namespace = self._turn(self._claimable.where(is_next).order_by(*questions.c["namespace", "due_at"]))
        self._insertion = database.insert(questions).on_conflict_do_nothing()

    def submit(
        self, requests: Sequence[QuestionRequest], ids: Sequence[str] | None = None, *, in_batch: bool = False
    ) -> tuple[int, list[Answer]]:
        """How many were new, and all as they stand. An id that is there is left alone, so resending is harmless."""
        ids = ids or [new_id() for _ in requests]
        known = {row.id for row in self._database.rows(_KNOWN_IDS, {"ids": list(ids)})}
        first = now_micros() - len(ids)
        rows = [
            _new_row(question_id, request, asked_at=first + index) | {"in_batch": in_batch}
            for index, (question_id, request) in enumerate(zip(ids, requests, strict=True))
            if question_id not in known
        ]
        if rows:
            self._insert(rows)
        return len(rows), self.get_many(ids)

    def submit_chat(self, namespace: str, conversation: Prompt, strict: bool) -> str:
        """Returns the id of the question that stands for its last message."""
        message = conversation.messages[-1]["content"].strip()[:_MESSAGE_KEPT]
        request, question_id = QuestionRequest(question=message, namespace=namespace, strict=strict), new_id()
        stored = json.dumps(request.model_dump() | {_CHAT: asdict(conversation)})
        self._insert([_new_row(question_id, request, now_micros()) | {"request": stored}])
        return question_id

    def withdraw(self, question_id: str) -> None:
        """Forget a question, unless it is finished."""
        with self._database.write() as connection:
            connection.execute(delete(questions).where(questions.c.id == question_id, questions.c.status.not_in(FINAL)))

    def get(self, question_id: str) -> Answer:
        return self.get_many([question_id])[0]

    def get_many(self, ids: Sequence[str]) -> list[Answer]:
        rows = {row.id: row for row in self._database.rows(_WITH_IDS, {"ids": list(map(storable, ids))})}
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

    def dismiss(self, question_id: str) -> None:
        """Forget a failed question."""
        is_failed = (questions.c.id == storable(question_id)) & (questions.c.status == "failed")
        with self._database.write() as connection:
            dismissed = connection.execute(delete(questions).where(is_failed)).rowcount
        if not dismissed:
            status = self.get(question_id).status
            raise InvalidInput("id", f"only a failed question can be dismissed, and this one is {status}")

    def finish(self, item: Item, answer: Answer, reads: Sequence[dict[str, Any]] = ()) -> None:
        # ASCII JSON can hold anything that a model writes, NUL and lone surrogates included.
        stored = {"answer": json.dumps(answer.model_dump()), "reads": json.dumps(reads)}
        if answer.status != "failed" and conversation_of(item):
            stored["request"] = json.dumps(request_of(item).model_dump())
        self._settle(item, {"status": answer.status, "due_at": now_micros(), "trouble": None, **stored})

    def fail(self, item: Item, reason: str) -> None:
        self.finish(item, Answer(status="failed", reason=reason))

    def counts(self, namespace: str | None = None) -> dict[str, int]:
        query = select(questions.c.status, func.count().label("total")).group_by(questions.c.status)
        rows = self._database.rows(query.where(questions.c.namespace == namespace) if namespace else query)
        return dict.fromkeys(("queued", "running", *FINAL), 0) | {row.status: row.total for row in rows}

    def oldest_waiting_seconds(self) -> float:
        asked_at = self._database.value(select(func.min(questions.c.asked_at)).where(questions.c.status == "queued"))
        return max(0.0, (now_micros() - asked_at) / SECOND) if asked_at else 0.0

    def is_in_use(self) -> bool:
        """Whether a question has lately been asked, worked on or finished."""
        return bool(self._database.rows(_ANY_SINCE, {"since": now_micros() - _LATELY}))

    def forget_finished_before(self, micros: int, most: int = 5_000) -> int:
        """One with a ref is kept, to be checked against the ledger."""
        is_old = questions.c.status.in_(FINAL) & (questions.c.due_at < micros)
        old = select(questions.c.id).where(is_old, questions.c.ref.is_(None)).limit(most)
        with self._database.write() as connection:
            return connection.execute(delete(questions).where(questions.c.id.in_(old))).rowcount

    def is_urgent(self, item: Item) -> bool:
        return not item.in_batch

    def _take_next(self, wanted: dict[str, Any], only_urgent: bool) -> Item | None:
        kinds = [False] if only_urgent else [False, True]
        if self._turns % _BATCH_TURN == _BATCH_TURN - 1:
            kinds.reverse()
        for in_batch in kinds:
            for after in (self._last_namespace[in_batch], ""):
                if item := self._take(self._next_namespace, wanted | {"of_batches": in_batch, "after": after}):
                    self._turns += 1
                    self._last_namespace[in_batch] = item.namespace
                    return item
        return None

    def _insert(self, rows: list[dict[str, Any]]) -> None:
        if self._is_full():
            raise BacklogFull(f"{self._backlog_limit:,} questions are waiting, which is the limit; try again soon")
        with self._database.write() as connection:
            connection.execute(self._insertion, rows)

    def _is_full(self) -> bool:
        return int(self._database.value(_COUNT_WAITING, {"most": self._backlog_limit})) >= self._backlog_limit


def request_of(item: Item) -> QuestionRequest:
    """What a question or a watch asks."""
    stored = json.loads(item.request)
    stored.pop(_CHAT, None)
    return QuestionRequest.model_validate(stored)


def conversation_of(item: Item) -> Prompt | None:
    stored = json.loads(item.request).get(_CHAT)
    return Prompt(**stored) if stored else None


def as_answer(row: Item) -> Answer:
    stored = json.loads(row.answer) if row.answer else {"reason": row.trouble}
    asked = QuestionRequest.model_construct(**json.loads(row.request)).as_asked()
    return Answer.model_validate(stored | asked | {"id": row.id, "status": row.status})


def _new_row(question_id: str, request: QuestionRequest, asked_at: int) -> dict[str, Any]:
    asked = {"id": question_id, "namespace": request.namespace, "request": json.dumps(request.model_dump())}
    return {**asked, "status": "queued", "asked_at": asked_at, "due_at": asked_at, "crashes": 0, "ref": request.ref}


def _asked_at(question_id: str) -> Any:
    return select(questions.c.asked_at).where(questions.c.id == storable(question_id)).scalar_subquery()
