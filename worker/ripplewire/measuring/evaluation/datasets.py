"""Benchmark files as cases: MQuAKE (and RippleEdits in its format), KnowEdit and MedCF."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from ripplewire.answering.demonstrations.demonstration import Demonstration, from_mquake, read_records
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import match_key

Record = Mapping[str, Any]


class Triple(NamedTuple):
    subject: str
    relation: str
    object: str
    key: tuple[str, str]  # what the benchmark takes to be one subject and relation


@dataclass(frozen=True)
class Case:
    id: str
    kind: str
    questions: tuple[str, ...]
    labels: tuple[str, ...]
    edits: tuple[Triple, ...]
    chain: tuple[Triple, ...]
    new_facts: tuple[str, ...]  # the edits as the benchmark words them
    demonstration: Demonstration | None = None


class Dataset(NamedTuple):
    format: str
    digest: str
    cases: list[Case]
    edits: list[Triple]  # in the file's order, so a later one wins
    kinds: tuple[str, ...]  # the first is the default


def read_dataset(document: bytes) -> Dataset:
    records = read_records(document)
    first = records[0][1] if records else None
    known = [entry for field, entry in _FORMATS.items() if isinstance(first, Mapping) and field in first]
    if not known:
        raise InvalidInput(None, "this is not a file of MQuAKE, RippleEdits, KnowEdit or MedCF cases")
    name, read, kinds = known[0]
    cases: list[Case] = []
    for number, (place, record) in enumerate(records, 1):
        try:
            cases += read(record, str(number))
        except KeyError as error:
            raise InvalidInput(place, f"this {name} case lacks {error}") from None
        except (TypeError, ValueError, IndexError, AttributeError):
            raise InvalidInput(place, f"this is not a whole {name} case") from None
    latest_first = dict.fromkeys(edit for case in reversed(cases) for edit in case.edits)
    return Dataset(name, sha256(document).hexdigest(), cases, list(reversed(latest_first)), kinds)


def _mquake(record: Record, number: str) -> Iterator[Case]:
    if record["new_answer"] == "":
        return  # RippleEdits has a case whose answer has no name
    source = record["orig"]
    pairs = zip(source["new_triples_labeled"], source["new_triples"], strict=True)
    chain = tuple(Triple(subject, relation, value, (ids[0], ids[1])) for (subject, relation, value), ids in pairs)
    edited = {(ids[0], ids[1]) for ids in source["edit_triples"]}
    demonstration = from_mquake(record)
    yield Case(
        id=str(record.get("case_id", number)),
        kind="multi-hop",
        questions=demonstration.questions,
        labels=(record["new_answer"], *(record.get("new_answer_alias") or ())),
        edits=tuple(hop for hop in chain if hop.key in edited),
        chain=chain,
        new_facts=demonstration.new_facts,
        demonstration=demonstration,
    )


def _single_edit(record: Record, number: str, asked: Sequence[tuple[str, str, object]]) -> Iterator[Case]:
    """These files have no relation names, so the relation is the edit's own prompt with "it" for the subject."""
    subject, prompt, value = record["subject"], record["prompt"], record["target_new"]
    relation = _as_question(prompt.replace(subject, "it"))
    edit = Triple(subject, relation, value, (match_key(subject), match_key(relation)))
    for index, (kind, question, label) in enumerate([("edited", prompt, value), *asked]):
        if labels := tuple(_flatten(label)):
            yield Case(f"{number}.{index}", kind, (question,), labels, (edit,), (edit,), (f"{prompt} {value}.",))


def _as_question(prompt: str) -> str:
    return prompt if prompt.endswith("?") else f"What is {prompt[:1].lower()}{prompt[1:].removesuffix(' is')}?"


def _flatten(label: object) -> Iterator[str]:
    if isinstance(label, list):
        yield from (text for part in label for text in _flatten(part))
    elif label:
        yield str(label)


def _medcf(record: Record, number: str) -> Iterator[Case]:
    probes = [field for field in record if field.startswith("locality") and field.endswith("_prompt") and record[field]]
    locality = [("locality", record[field], record[field.removesuffix("prompt") + "ground_truth"]) for field in probes]
    return _single_edit(record, number, [("rephrased", record["rephrase_prompt"], record["target_new"]), *locality])


def _knowedit(record: Record, number: str) -> Iterator[Case]:
    groups = {
        "reasoning": record["portability"].get("Reasoning"),
        "aliasing": record["portability"].get("Subject_Aliasing"),
        "locality": record.get("locality", {}).get("Relation_Specificity"),
    }
    asked = [
        (kind, probe["prompt"], probe["ground_truth"]) for kind, probes in groups.items() for probe in probes or ()
    ]
    return _single_edit(record, number, asked)


_FORMATS: Mapping[str, tuple[str, Callable[[Record, str], Iterator[Case]], tuple[str, ...]]] = {
    "requested_rewrite": ("MQuAKE", _mquake, ("multi-hop",)),
    "rephrase_prompt": ("MedCF", _medcf, ("rephrased", "edited", "locality")),
    "portability": ("KnowEdit", _knowedit, ("reasoning", "edited", "aliasing", "locality")),
}
