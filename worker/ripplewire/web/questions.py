"""Routes that queue questions and fetch their answers."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from ripplewire.core import Core
from ripplewire.questions.requests import checked, with_default_strictness
from ripplewire.watching.standing import with_standing
from ripplewire.web.access import Caller, CallerDep
from ripplewire.web.dependencies import CoreDep, Limit, Namespace
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.replies import Answer, QuestionRequest, QuestionStatus
from ripplewire_producers.watches import StoredAnswer

router = APIRouter(prefix="/v1/questions", tags=["questions"])

_WAIT_SECONDS = 60
_MOST_AT_ONCE = 1_000
QuestionId = Annotated[str, Field(pattern=r"^[\w-]{1,100}$")]


class Answers(BaseModel):
    questions: list[Answer]


class StoredAnswers(BaseModel):
    questions: list[StoredAnswer]


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    questions: dict[QuestionId, QuestionRequest] = Field(
        max_length=_MOST_AT_ONCE, description="By an id of your choosing."
    )


@router.post("", status_code=202)
async def ask(
    request: QuestionRequest, response: Response, core: CoreDep, caller: CallerDep, wait: bool = False
) -> Answer:
    """Queue a question. With `wait`, 200 with the answer, or 202 if it takes too long or is waiting out a fault."""
    answer = (await run_in_threadpool(_submit, core, caller, [request]))[0]
    if wait:
        answer = await _finished(core, answer)
    if wait and answer.finished:
        response.status_code = 200
    return answer


@router.put("")
def ask_many(batch: Batch, core: CoreDep, caller: CallerDep) -> Answers:
    """Queue those of up to 1,000 questions whose ids are new, and return all as they stand. Repeat it to poll.

    They wait for questions that are asked one at a time.
    """
    return Answers(questions=_submit(core, caller, list(batch.questions.values()), list(batch.questions)))


@router.get("")
def list_questions(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    status: QuestionStatus | None = None,
    limit: Limit = 100,
    before: Annotated[str | None, Query(description="The last `id` of the previous page.")] = None,
) -> StoredAnswers:
    """Questions, newest first, each saying whether its answer still stands."""
    caller.require("read", namespace)
    return StoredAnswers(questions=with_standing(core.ledger, core.questions.newest(namespace, status, limit, before)))


@router.get("/{id}")
async def read_question(id: str, core: CoreDep, caller: CallerDep, wait: bool = False) -> StoredAnswer:
    """A question's status and, once it is finished, its answer, its hops and whether it still stands."""
    answer = await run_in_threadpool(core.questions.get, id)
    caller.require("read", answer.namespace)
    if wait:
        answer = await _finished(core, answer)
    return (await run_in_threadpool(with_standing, core.ledger, [answer]))[0]


@router.post("/{id}/retry", status_code=202)
def retry_question(id: str, core: CoreDep, caller: CallerDep) -> Answer:
    """Queue a failed question again."""
    caller.require("read", core.questions.get(id).namespace)
    answer = core.questions.retry(id)
    core.broker.wake("answer")
    return answer


@router.post("/{id}/dismiss", status_code=204)
def dismiss_question(id: str, core: CoreDep, caller: CallerDep) -> None:
    """Forget a failed question."""
    caller.require("write", core.questions.get(id).namespace)
    core.questions.dismiss(id)


def _submit(core: Core, caller: Caller, requests: list[QuestionRequest], ids: list[str] | None = None) -> list[Answer]:
    for request in requests:
        # An answer with a ref is kept for good, and takes the place of that ref's earlier one.
        caller.require("write" if request.ref else "read", checked(request, core.settings.zone).namespace)
    requests = [with_default_strictness(request, core.settings.strict) for request in requests]
    added, answers = core.questions.submit(requests, ids, in_batch=ids is not None)
    for request, answer in zip(requests, answers, strict=True):
        if (answer.namespace, answer.question) != (request.namespace, request.question):
            raise InvalidInput("questions", f"the id {answer.id} belongs to another question")
    core.broker.wake("answer", min(added, core.settings.answer_concurrency))
    return answers


async def _finished(core: Core, answer: Answer) -> Answer:
    """Returns early with news of a fault, so that the caller can decide whether to wait it out."""
    started, known_trouble = time.monotonic(), answer.reason
    while (
        not answer.finished
        and answer.reason == known_trouble
        and (waited := time.monotonic() - started) < _WAIT_SECONDS
    ):
        await asyncio.sleep(min(0.005 + waited / 10, 0.25))
        answer = await run_in_threadpool(core.questions.get, answer.id or "")
    return answer
