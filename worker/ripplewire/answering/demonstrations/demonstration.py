"""Worked examples in RippleCOT's four parts, and the files that hold them."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from ripplewire.language.direction import sentence
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import load_json, storable

MAX_HOPS = 6


def _tidy(value: object) -> object:
    return " ".join(storable(value).split()) if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(min_length=1, max_length=2000), BeforeValidator(_tidy)]


class DemoHop(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    subject: Text
    relation: Text
    object: Text
    edited: bool = False
    question: Text | None = Field(default=None, description="How one would ask for this hop alone.")

    @property
    def statement(self) -> str:
        return sentence(self.subject, self.relation, self.object)


class Demonstration(BaseModel):
    """The thought states the chain after the edit. With `hops`, the other parts may be left out."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    new_facts: tuple[Text, ...] = Field(max_length=MAX_HOPS)
    question: Text
    thought: Text
    answer: Text
    hops: tuple[DemoHop, ...] = Field(default=(), max_length=MAX_HOPS)
    other_questions: tuple[Text, ...] = Field(default=(), max_length=20)

    @model_validator(mode="before")
    @classmethod
    def _fill_from_hops(cls, raw: Any) -> Any:
        if not isinstance(raw, Mapping) or not isinstance(raw.get("hops"), list | tuple) or not raw["hops"]:
            return raw
        hops = [DemoHop.model_validate(hop) for hop in raw["hops"]]
        derived = {
            "new_facts": [hop.statement for hop in hops if hop.edited],
            "thought": " ".join(hop.statement for hop in hops),
            "answer": hops[-1].object,
        }
        return {**derived, **raw, "hops": hops}

    @property
    def questions(self) -> tuple[str, ...]:
        return (self.question, *self.other_questions)


def from_mquake(case: Mapping[str, Any]) -> Demonstration:
    edits = case["requested_rewrite"]
    edited = {(edit["subject"], edit["target_new"]["str"]) for edit in edits}
    steps = case["new_single_hops"]
    hops = [
        DemoHop(
            subject=subject,
            relation=relation,
            object=value,
            edited=(subject, value) in edited,
            question=step["question"],
        )
        for (subject, relation, value), step in zip(case["orig"]["new_triples_labeled"], steps, strict=True)
    ]
    return Demonstration(
        new_facts=tuple(
            f"{edit['prompt'].replace('{}', edit['subject'])} {edit['target_new']['str']}." for edit in edits
        ),
        question=case["questions"][0],
        other_questions=tuple(case["questions"][1:]),
        thought=" ".join(f"{step['cloze']} {step['answer']}." for step in steps),
        answer=case["new_answer"],
        hops=tuple(hops),
    )


def parse_demonstration(record: object, place: str) -> Demonstration:
    try:
        if isinstance(record, Mapping) and "requested_rewrite" in record:
            return from_mquake(record)
        if isinstance(record, Mapping):
            record = {field: value for field, value in record.items() if field != "origin"}  # as listed
        return Demonstration.model_validate(record)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InvalidInput(place, f"{field}: {first['msg']}" if field else first["msg"]) from None
    except KeyError as error:
        raise InvalidInput(place, f"this MQuAKE case lacks {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError):
        raise InvalidInput(place, "this is not a whole MQuAKE case") from None


def read_records(document: bytes) -> list[tuple[str, Any]]:
    """(place, record) from a JSON array, one JSON object, or JSON Lines."""
    try:
        whole = load_json(document)
    except InvalidInput:
        lines = document.decode(json.detect_encoding(document), errors="replace").split("\n")
        opening = next((line.strip() for line in lines if line.strip()), "{}")
        if opening[0] + opening[-1] != "{}":
            raise
        return [_read_line(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if isinstance(whole, dict) and isinstance(whole.get("demos"), list):
        whole = whole["demos"]  # what `ripplewire demos list --json` prints
    records = whole if isinstance(whole, list) else [whole]
    return [(f"record {number}", record) for number, record in enumerate(records, 1)]


def _read_line(number: int, line: str) -> tuple[str, Any]:
    try:
        return f"line {number}", load_json(line)
    except InvalidInput as error:
        raise InvalidInput(f"line {number}", error.reason) from None


@cache
def builtin() -> tuple[Demonstration, ...]:
    text = files("ripplewire.answering.demonstrations").joinpath("builtin.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return tuple(_from_block(*block) for filled, block in groupby(lines, bool) if filled)


def _from_block(chain: str, question: str, *others: str) -> Demonstration:
    parts = chain.split(" > ")
    hops = [
        DemoHop(subject=subject, relation=relation.rstrip("*"), object=value, edited=relation.endswith("*"))
        for subject, relation, value in zip(parts[::2], parts[1::2], parts[2::2], strict=False)
    ]
    return Demonstration.model_validate({"question": question, "other_questions": others, "hops": hops})
