"""What the queue adds to the cost of a question."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import get_ident
from typing import Any

from ripplewire.answering.engine import Engine
from ripplewire.core import Core
from ripplewire.measuring.bench.rig import Figures, p95_ms, private_settings, scaled, seconds_of, wait_until
from ripplewire.models.base import LanguageModel, Prompt, Reply
from ripplewire.workers.supervisor import Service
from ripplewire_producers.client import Client
from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.replies import Answer, QuestionRequest


def cached(folder: Path, redis_url: str, scale: float) -> Figures:
    """Over HTTP, through Celery and back. The first hop is edited before each question."""
    question = "What is the birthplace of the chief executive of Acme?"
    times: list[float] = []
    model_calls = 0
    with Service(private_settings(folder, redis_url), any_port=True) as service, Client(service.url) as client:
        client.publish({"subject": f"Person {n}", "relation": "birthplace", "object": f"Town {n}"} for n in range(10))
        for number in range(-1, scaled(200, scale)):
            client.publish(
                {"subject": "Acme", "relation": "chief executive", "object": f"Person {number % 10}"}, wait=True
            )
            wait_until(lambda: client.get("/v1/status")["index_lag"] == 0 or len(times) > 0)
            started = time.perf_counter()
            answer = client.ask(question)
            if answer.answer != f"Town {number % 10}":
                raise RipplewireError(f"the benchmark's question got a wrong answer: {answer.answer or answer.reason}")
            if number >= 0:  # The first one makes the plan.
                times.append(time.perf_counter() - started)
                model_calls += answer.usage.model_calls
    return {"p95 ms": p95_ms(times), "model calls": model_calls}


class _Noting:
    """Notes each thread's calls, in order."""

    def __init__(self, model: LanguageModel) -> None:
        self.name = model.name
        self.calls: dict[int, list[Prompt]] = defaultdict(list)
        self._model = model

    def complete(self, prompt: Prompt, deadline: float) -> Reply:
        self.calls[get_ident()].append(prompt)
        return self._model.complete(prompt, deadline)


def queued(folder: Path, redis_url: str, scale: float) -> Figures:
    """A first pass notes the model calls of each question, and warms the server's prefix cache for both contenders."""
    settings = private_settings(folder, redis_url)
    if not settings.llm_url:
        raise RipplewireError("needs a model server: set RIPPLEWIRE_LLM_URL")
    count = scaled(64, scale)
    with (
        Service(settings, any_port=True) as service,
        Client(service.url) as client,
        closing(Core(settings, "queued")) as core,
        ThreadPoolExecutor(settings.answer_concurrency) as pool,
    ):
        for namespace in ("noted", "queued"):
            client.publish(_facts(count, namespace), wait=True)
        wait_until(lambda: client.get("/v1/status")["index_lag"] == 0)
        client.ask("Who is the chief executive of Company 0?", namespace="queued")
        noting = _Noting(core.model)
        engine = Engine(core.database, noting, core.encoder, core.reranker, core.vectors)
        dialogues = list(pool.map(partial(_calls_of, core, engine, noting), _requests(count, "noted")))
        straight = seconds_of(lambda: list(pool.map(partial(_replay, core), dialogues)))

        started = time.perf_counter()
        batch = {f"q{number}": request.model_dump() for number, request in enumerate(_requests(count, "queued"))}
        client.request("PUT", "/v1/questions", json={"questions": batch})
        answers: list[Answer] = [client.answer(question_id, wait=True) for question_id in batch]
        ours = time.perf_counter() - started
    return {
        "questions a second": count / ours,
        "straight to the model, questions a second": count / straight,
        "model calls": sum(answer.usage.model_calls for answer in answers),
        "straight to the model, calls": sum(map(len, dialogues)),
        "ratio": straight / ours,
    }


def _facts(count: int, namespace: str) -> list[dict[str, Any]]:
    return [
        {"namespace": namespace, "subject": f"Company {n}", "relation": relation, "object": value}
        for n in range(count)
        for relation, value in (("founding year", str(1900 + n)), ("chief executive", f"Person {n}"))
    ]


def _requests(count: int, namespace: str) -> list[QuestionRequest]:
    """The paper's prompt, which always calls the model; the default strategy often needs no call at all."""
    question = "Who is the chief executive of Company {}?"
    return [QuestionRequest(question=question.format(n), namespace=namespace, strategy="ike") for n in range(count)]


def _calls_of(core: Core, engine: Engine, noting: _Noting, request: QuestionRequest) -> list[Prompt]:
    engine.answer(core.ledger.snapshot(request.namespace), request, time.monotonic() + core.settings.question_timeout)
    return noting.calls.pop(get_ident(), [])


def _replay(core: Core, dialogue: list[Prompt]) -> None:
    for prompt in dialogue:
        core.model.complete(prompt, time.monotonic() + core.settings.question_timeout)
