"""What a user of `up` waits for while it is busy: a file's publishing, its search, and other people's questions."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ripplewire.measuring.bench.rig import (
    Figures,
    made_up_events,
    median_ms,
    private_settings,
    scaled,
    seconds_of,
    wait_until,
)
from ripplewire.workers.supervisor import Service
from ripplewire_producers.client import Client
from ripplewire_producers.errors import RipplewireError

_QUESTION = "What is the birthplace of the chief executive of Company {}?"
_PAUSE_BETWEEN_QUESTIONS = 0.1
# Asking more often would take CPU from the indexing that is timed.
_POLL_SECONDS = 0.5


def publishing(folder: Path, redis_url: str, scale: float) -> Figures:
    """From the command's start to its end."""
    count = scaled(100_000, scale)
    file = _table(folder / "edits.csv", made_up_events(count))
    with _service(folder, redis_url) as (url, _):
        seconds = seconds_of(lambda: _succeeded(_start(url, "publish", file, "--wait")))
    return {"events a second": count / seconds}


def searchable(folder: Path, redis_url: str, scale: float) -> Figures:
    """From the start of a load until a search finds its last fact. The second load has ten versions of each key."""
    count, figures = scaled(10_000, scale), {}
    for label, keys in (("all current", count), ("nine in ten superseded", count // 10)):
        facts = ({"subject": f"Company {n % keys}", "relation": "owner", "object": f"Person {n}"} for n in range(count))
        with _service(folder / str(keys), redis_url) as (_, client):
            began = time.perf_counter()
            client.publish([*facts, {"subject": "Wren Ferries", "relation": "flag", "object": "Malta"}], wait=True)
            wait_until(partial(_finds_the_last_fact, client), every=_POLL_SECONDS)
            figures[f"{label}, events a second"] = count / (time.perf_counter() - began)
            _wait_for_the_index(client)
            figures[f"{label}, until all is indexed"] = count / (time.perf_counter() - began)
    return figures


def crowded(folder: Path, redis_url: str, scale: float) -> Figures:
    """The rates of `ask --file`, and one person's cached question: alone, beside such a file, and beside a load."""
    count = scaled(500, scale)
    questions = folder / "questions.txt"
    questions.write_text("\n".join(map(_QUESTION.format, range(count))))
    with _service(folder, redis_url) as (url, client):
        client.publish([*_chains(count, "batch"), *_chains(10, "default")], wait=True)
        _wait_for_the_index(client)
        _seconds_to_answer(client)

        def ask_file(out: str) -> subprocess.Popen[bytes]:
            return _start(url, "ask", "--file", questions, "--out", folder / out, "--namespace", "batch", "--strict")

        first_time = seconds_of(lambda: _succeeded(ask_file("first.jsonl")))
        cached = seconds_of(lambda: _succeeded(ask_file("cached.jsonl")))
        alone = [_seconds_to_answer(client) for _ in range(scaled(100, scale))]
        beside_a_file = _asked_during(client, ask_file("again.jsonl"))
        edits = _table(folder / "edits.csv", made_up_events(scaled(200_000, scale)))
        beside_a_load = _asked_during(client, _start(url, "publish", edits, "--namespace", "load"))
    figures = {"first-time questions a second": count / first_time, "cached questions a second": count / cached}
    for label, times in (("alone", alone), ("beside a file", beside_a_file), ("beside a load", beside_a_load)):
        figures[f"{label}, median ms"] = median_ms(times)
        figures[f"{label}, p99 ms"] = sorted(times)[int(len(times) * 0.99)] * 1000
    return figures


@contextmanager
def _service(folder: Path, redis_url: str) -> Iterator[tuple[str, Client]]:
    """With its encoder loaded."""
    with Service(private_settings(folder, redis_url), any_port=True) as service, Client(service.url) as client:
        client.publish({"namespace": "warm", "subject": "Acme", "relation": "owner", "object": "Ann"}, wait=True)
        wait_until(lambda: client.search("Acme", namespace="warm"))
        yield service.url, client


def _finds_the_last_fact(client: Client) -> bool:
    return any(hit.fact.object == "Malta" for hit in client.search("Wren Ferries flag Malta"))


def _wait_for_the_index(client: Client) -> None:
    wait_until(lambda: client.get("/v1/status")["index_lag"] == 0, every=_POLL_SECONDS)


def _start(url: str, *arguments: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "ripplewire", *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | {"RIPPLEWIRE_URL": url}, stdout=subprocess.DEVNULL)


def _succeeded(command: subprocess.Popen[bytes]) -> None:
    if command.wait():
        raise RipplewireError(f"the benchmark's command ended with status {command.returncode}")


def _table(path: Path, events: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["subject", "relation", "object"])
        writer.writeheader()
        writer.writerows(events)
    return path


def _chains(count: int, namespace: str) -> Iterator[dict[str, Any]]:
    for n in range(count):
        yield {
            "namespace": namespace,
            "subject": f"Company {n}",
            "relation": "chief executive",
            "object": f"Person {n}",
        }
        yield {"namespace": namespace, "subject": f"Person {n}", "relation": "birthplace", "object": f"Town {n}"}


def _asked_during(client: Client, command: subprocess.Popen[bytes]) -> list[float]:
    with command:
        times = [_seconds_to_answer(client)]
        while command.poll() is None:
            times.append(_seconds_to_answer(client))
    _succeeded(command)
    return times


def _seconds_to_answer(client: Client) -> float:
    time.sleep(_PAUSE_BETWEEN_QUESTIONS)
    began = time.perf_counter()
    answer = client.ask(_QUESTION.format(1), strict=True)
    if answer.answer != "Town 1":
        raise RipplewireError(f"the benchmark's question got a wrong answer: {answer.answer or answer.reason}")
    return time.perf_counter() - began
