"""Whether a model writes queries well enough to be followed: a short exam on a made-up ledger, sat once."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from importlib.resources import files
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ripplewire.answering.dialogue import Dialogue
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.memo import Memo, digest
from ripplewire.answering.naming import Directory
from ripplewire.answering.options import Options
from ripplewire.answering.planning.briefing import INSTRUCTION
from ripplewire.answering.planning.writing import write_query
from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.reading import read_question
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.base import ModelError, ModelUnavailable
from ripplewire_producers.errors import AmbiguousName, InvalidInput

# The ranker gets about 85% right. With 24 questions and one mistake allowed, a model that is no better passes about
# one time in ten, and one that gets 97% right passes five times in six.
_MISTAKES_ALLOWED = 1
_TODAY = "2025-06-15"
_EVERY_NAMESPACE = ""  # no namespace has this name

log = logging.getLogger(__name__)


class Task(NamedTuple):
    question: str
    answers: frozenset[str]  # none if it must be withheld


class Paper(NamedTuple):
    events: list[dict[str, str]]
    tasks: list[Task]


def is_capable(inquiry: Inquiry) -> bool:
    """Raises `ModelUnavailable` in an outage or at the deadline. A later sitting goes on from the replies so far."""
    verdicts, name = inquiry.studies.verdicts, inquiry.dialogue.model.name
    if name not in verdicts:
        if not inquiry.studies.exam_lock.acquire(timeout=max(inquiry.dialogue.deadline - time.monotonic(), 0)):
            raise ModelUnavailable(f"{name} is still sitting its exam as a writer of queries")
        try:
            if name not in verdicts:
                verdicts[name] = _verdict(inquiry, name)
        finally:
            inquiry.studies.exam_lock.release()
    return verdicts[name]


@cache
def paper() -> Paper:
    events, tasks = [], []
    for line in files("ripplewire.answering.planning").joinpath("exam.txt").read_text(encoding="utf-8").splitlines():
        question, arrow, answers = line.partition(" =>")
        if line.startswith("#") or not line:
            continue
        if arrow:
            tasks.append(Task(question, frozenset(filter(None, map(str.strip, answers.split(";"))))))
        else:
            fields = zip(("subject", "relation", "object", "valid_from", "valid_to"), line.split(" | "), strict=False)
            events.append({"op": "add", "valid_from": "1990", **dict(fields)})
    return Paper(events, tasks)


def _verdict(inquiry: Inquiry, name: str) -> bool:
    memo = Memo(inquiry.snapshot.log.database, _EVERY_NAMESPACE)
    key = digest("exam", name, INSTRUCTION, paper().events, [task.question for task in paper().tasks])
    if kept := memo.get(key):
        return kept == "passed"
    try:
        passed = _passes(replace(inquiry, dialogue=Dialogue(inquiry.dialogue.model, inquiry.dialogue.deadline, memo)))
        memo.put(key, "passed" if passed else "failed")
    except ModelUnavailable:
        raise
    except ModelError as error:
        # Such as too short a context. That is the server's setting, so it is not held against the model for good.
        log.warning("%s cannot sit the exam as a writer of queries: %s", name, error)
        return False
    finally:
        memo.save()
    log.info("%s %s the exam as a writer of queries", name, "passed" if passed else "failed")
    return passed


def _passes(candidate: Inquiry) -> bool:
    mistakes = 0
    directory = Directory()
    with _made_up_ledger() as snapshot:
        for task in paper().tasks:
            question = read_question(task.question, snapshot, directory)
            options = Options(demos="builtin")
            inquiry = replace(candidate, asked=task.question, question=question, snapshot=snapshot, options=options)
            if not _is_right(inquiry, task):
                log.info("%s got this exam question wrong: %s", inquiry.dialogue.model.name, task.question)
                mistakes += 1
                if mistakes > _MISTAKES_ALLOWED:
                    return False
    return True


def _is_right(inquiry: Inquiry, task: Task) -> bool:
    try:
        written = write_query(inquiry)
        if written.query is None:
            return written.declined and not task.answers
        return set(run_query(inquiry.snapshot, written.query).answer.answers) == task.answers
    except (InvalidInput, AmbiguousName):
        return False


@contextmanager
def _made_up_ledger() -> Iterator[Snapshot]:
    with TemporaryDirectory() as folder:
        ledger = Ledger.open(f"sqlite:///{folder}/exam.db")
        with closing(ledger.database):
            ledger.record(paper().events)
            yield ledger.snapshot(at=_TODAY)
