"""Routes for chat clients that speak OpenAI's API. A message is queued like any question."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from urllib.parse import quote

from anyio import CancelScope
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from ripplewire.assistants.completions import (
    MODEL,
    Completion,
    CompletionRequest,
    Json,
    failure,
    model_card,
    namespace_of,
)
from ripplewire.assistants.namespaces import home_namespace
from ripplewire.core import Core
from ripplewire.models.base import Prompt
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep
from ripplewire.web.stream import EventStream
from ripplewire_producers.errors import NotFound, RipplewireError, Unavailable
from ripplewire_producers.replies import Answer

router = APIRouter(prefix="/v1", tags=["chat"])

_KEEP_ALIVE_SECONDS = 5
_MOST_NAMED, _LONGEST_NAME = 20, 40  # A header is of limited size.


@router.get("/models")
def list_models(core: CoreDep, caller: CallerDep) -> Json:
    """`ripplewire`, and `ripplewire/NAMESPACE` for each other namespace that the key may read."""
    home = home_namespace(caller.namespaces)
    others = [name for name in core.ledger.namespaces() if name != home and caller.may("read", name)]
    return {"object": "list", "data": [model_card(MODEL), *(model_card(f"{MODEL}/{name}") for name in others)]}


@router.get("/models/{model:path}", include_in_schema=False)
def read_model(model: str, caller: CallerDep) -> Json:
    caller.require("read", namespace_of(model, home_namespace(caller.namespaces)))
    return model_card(model)


@router.post("/chat/completions")
async def complete_chat(chat: CompletionRequest, request: Request, core: CoreDep, caller: CallerDep) -> Response:
    """The reply to a conversation's last message: the ledger's, with its sources, or the model's, marked as such."""
    namespace = namespace_of(chat.model, home_namespace(caller.namespaces))
    caller.require("read", namespace)
    headers = _warning(chat.ignored())
    strict = core.settings.strict if chat.strict is None else chat.strict
    waiting = _Waiting(core, await run_in_threadpool(_submit, core, namespace, chat.prompt(), strict))
    completion = Completion(waiting.id, int(time.time()), chat.model)
    # Even a stream waits a little, so that an early failure has a status that clients can act on.
    answer = await waiting.for_a_while()
    if chat.stream:
        with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
        headers |= {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return EventStream(_chunks(completion, waiting, answer, with_usage), headers=headers)
    while not answer:
        if await request.is_disconnected():
            await waiting.withdraw()
            raise HTTPException(499, "the client has left")
        answer = await waiting.for_a_while()
    return JSONResponse(completion.whole(answer), headers=headers)


@dataclass(frozen=True)
class _Waiting:
    """A client sends its message again after a failure, so one that nobody waits for leaves the queue."""

    core: Core
    id: str
    since: float = field(default_factory=time.monotonic)

    async def for_a_while(self) -> Answer | None:
        """None if there is no reply yet. Raises if there will be none."""
        until = time.monotonic() + _KEEP_ALIVE_SECONDS
        while (now := time.monotonic()) < until:
            await asyncio.sleep(min(0.005 + (now - self.since) / 10, 0.25))
            answer = await run_in_threadpool(self._read)
            if answer.status == "failed":
                raise HTTPException(502, answer.reason, {"X-Should-Retry": "false"})
            if answer.finished:
                return answer
            if trouble := self._trouble(answer):
                await self.withdraw()
                raise Unavailable(trouble)
        return None

    async def withdraw(self) -> None:
        with CancelScope(shield=True):
            await run_in_threadpool(self.core.questions.withdraw, self.id)

    def _read(self) -> Answer:
        try:
            return self.core.questions.get(self.id)
        except NotFound:
            raise NotFound("the conversation was erased before it had a reply") from None

    def _trouble(self, answer: Answer) -> str | None:
        patience = self.core.settings.question_timeout
        if self.core.stop.is_set():
            return "the server is stopping"
        if answer.status == "queued" and time.monotonic() - self.since > patience:
            return f"no answer worker took the message within {patience:g} seconds"
        return answer.reason


def _submit(core: Core, namespace: str, prompt: Prompt, strict: bool) -> str:
    question_id = core.questions.submit_chat(namespace, prompt, strict)
    core.broker.wake("answer")
    return question_id


async def _chunks(
    completion: Completion, waiting: _Waiting, answer: Answer | None, with_usage: bool
) -> AsyncIterator[bytes]:
    try:
        yield _event(completion.first_chunk())
        while not answer:
            yield KEEPALIVE_COMMENT
            answer = await waiting.for_a_while()
    except HTTPException as error:
        yield _event(failure(error.detail, error.status_code))
    except RipplewireError as error:
        yield _event(failure(str(error), 503))
    else:
        yield b"".join(map(_event, completion.other_chunks(answer, with_usage=with_usage)))
        yield format_sse_event(data_str="[DONE]")
    finally:
        if not answer:
            await waiting.withdraw()


def _event(data: Json) -> bytes:
    # ASCII JSON has no line break of any kind, so users' text cannot start a message of its own.
    return format_sse_event(data_str=json.dumps(data))


def _warning(ignored: list[str]) -> dict[str, str]:
    names = ", ".join(quote(name[:_LONGEST_NAME], errors="replace") for name in ignored[:_MOST_NAMED])
    return {"Warning": f'299 ripplewire "ignored: {names}"'} if ignored else {}
