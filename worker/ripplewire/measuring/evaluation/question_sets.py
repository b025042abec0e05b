"""Question sets: NAME.questions.jsonl, asked of the ledger in NAME.events.jsonl. No I/O."""

import random
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ripplewire.answering.demonstrations.demonstration import read_records
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.replies import QuestionRequest

QUESTIONS_SUFFIX = ".questions.jsonl"
EVENTS_SUFFIX = ".events.jsonl"

Split = Literal["held-out", "development", "all"]


class Labelled(BaseModel):
    """One line of a set. With no `answers`, none should be given."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str  # its place in the file, from 1
    question: str
    answers: tuple[str, ...]
    match: Literal["all", "any", "has"] = "all"
    kind: str = "question"


class QuestionSet(NamedTuple):
    digest: str
    questions: list[Labelled]
    events: dict[str, dict[str, Any]]  # by their places in the file


class SetSetup(BaseModel):
    """All that decides a run's results, apart from the files and the model."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    split: Split = "held-out"
    kind: str | None = None
    cases: int = Field(default=200, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**31)
    memory: bool = False
    strategy: str = "chain"
    options: dict[str, Any] = {}


def read_question_set(questions: bytes, events: bytes) -> QuestionSet:
    labelled = [
        _labelled(record, place, number)
        for number, (place, record) in enumerate(_objects(questions, "questions").items(), 1)
    ]
    digest = sha256(sha256(questions).digest() + events).hexdigest()
    return QuestionSet(digest, labelled, _objects(events, "events"))


def chosen(questions: list[Labelled], setup: SetSetup) -> list[Labelled]:
    """Every third question of the file is held out."""
    splits = {
        "held-out": questions[2::3],
        "development": [question for index, question in enumerate(questions) if index % 3 != 2],
        "all": questions,
    }
    kinds = list(dict.fromkeys(question.kind for question in questions))
    if setup.kind is not None and setup.kind not in kinds:
        raise InvalidInput("kind", f"this set's kinds are {', '.join(kinds)}")
    wanted = [question for question in splits[setup.split] if setup.kind in (None, question.kind)]
    if not wanted:
        raise InvalidInput("split", f"the {setup.split} split of this file has no such questions")
    random.Random(setup.seed).shuffle(wanted)
    return wanted[: setup.cases]


def _objects(document: bytes, what: str) -> dict[str, dict[str, Any]]:
    try:
        records = read_records(document)
    except InvalidInput as error:
        raise InvalidInput(what, str(error)) from None
    for place, record in records:
        if not isinstance(record, dict):
            raise InvalidInput(f"{what}, {place}", "must be a JSON object")
    return {f"{what}, {place}": record for place, record in records}


def _labelled(record: dict[str, Any], place: str, number: int) -> Labelled:
    try:
        labelled = Labelled.model_validate(record | {"id": number})
        QuestionRequest(question=labelled.question)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(place, f"{first['loc'][0]}: {first['msg']}") from None
    return labelled
