"""Which cases are asked, which facts are stored for them, and which demonstrations they may see. No I/O."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from ripplewire.answering.demonstrations.demonstration import Demonstration
from ripplewire.measuring.evaluation.datasets import Case, Dataset, Triple
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import match_key

# Fixed for good: changing either would move cases between the held-out and development splits.
_SPLIT_SEED = 2026
_HELD_OUT = 200


class Setup(BaseModel):
    """All that decides a run's results, apart from the file and the model."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    split: Literal["held-out", "development", "all"] = "held-out"
    kind: str | None = None
    cases: int = Field(default=200, ge=1)
    every_wording: bool = False
    seed: int = Field(default=0, ge=0, lt=2**31)
    edits: int | None = Field(default=None, ge=1, description="How many cases' edits share a store. None is all.")
    background: bool = False
    twice: bool = False
    handed: bool = False
    demos: Literal["imported", "builtin", "few-shot", "zero-shot"] = "imported"
    references: int = Field(default=5, ge=1, le=5)
    strategy: str = "chain"
    options: dict[str, Any] = {}


class Trial(NamedTuple):
    """One question. Only `question` and `namespace` reach the engine, unless the edits are handed over."""

    id: str
    case: Case
    question: str
    namespace: str


@dataclass(frozen=True)
class Design:
    trials: list[Trial]
    stores: dict[str, list[Triple]]  # in the order of recording
    demonstrations: list[Demonstration]
    sound: int


def design(dataset: Dataset, setup: Setup) -> Design:
    kind = setup.kind or dataset.kinds[0]
    if kind not in dataset.kinds:
        raise InvalidInput("kind", f"{dataset.format} has {', '.join(dataset.kinds)} questions")
    final = {edit.key: edit.object for edit in dataset.edits}
    of_kind = [case for case in dataset.cases if case.kind == kind]
    sound = [case for case in of_kind if _is_sound(case, final)]
    asked = _sample(sound, setup)
    if not asked:
        raise InvalidInput("split", f"the {setup.split} split of this file has no cases")
    trials, stores = [], {}
    for number, group in enumerate(batched(asked, setup.edits or len(asked))):
        namespace = f"store-{number}"
        stored = _filled(group, sound, setup) if setup.edits else sound
        edits = list(dict.fromkeys(edit for case in stored for edit in case.edits)) if setup.edits else dataset.edits
        background = dict.fromkeys(
            hop for case in stored for hop in case.chain if setup.background and hop.key not in final
        )
        stores[namespace] = [*background, *(_decoys(edits, dataset.edits, setup.seed) if setup.twice else ()), *edits]
        trials += [trial for case in group for trial in _trials(case, namespace, setup)]
    starts = {match_key(case.chain[0].subject) for case in asked}
    spare = (case for case in of_kind if not _is_sound(case, final) and match_key(case.chain[0].subject) not in starts)
    return Design(trials, stores, [case.demonstration for case in spare if case.demonstration], len(sound))


def _is_sound(case: Case, final: dict[tuple[str, str], str]) -> bool:
    """False if another case's edit overwrites one of its hops, which makes its label wrong for any honest system."""
    return all(final.get(hop.key, hop.object) == hop.object for hop in case.chain)


def _sample(sound: Sequence[Case], setup: Setup) -> list[Case]:
    shuffled = list(sound)
    random.Random(_SPLIT_SEED).shuffle(shuffled)
    held_out = min(_HELD_OUT, (len(shuffled) + 1) // 2)
    split = {"held-out": shuffled[:held_out], "development": shuffled[held_out:], "all": shuffled}[setup.split]
    random.Random(setup.seed).shuffle(split)
    return split[: setup.cases]


def _filled(group: Sequence[Case], sound: Sequence[Case], setup: Setup) -> list[Case]:
    ids = {case.id for case in group}
    others = [case for case in sound if case.id not in ids]
    return [*group, *random.Random(setup.seed).sample(others, min((setup.edits or 0) - len(group), len(others)))]


def _decoys(edits: Sequence[Triple], every_edit: Sequence[Triple], seed: int) -> list[Triple]:
    """An earlier edit of each key, to a value that the relation has elsewhere."""
    values: dict[str, list[str]] = {}
    for relation, value in dict.fromkeys((edit.relation, edit.object) for edit in every_edit):
        values.setdefault(relation, []).append(value)
    chance = random.Random(seed)
    return [
        edit._replace(
            object=chance.choice([value for value in values[edit.relation] if value != edit.object] or [edit.subject])
        )
        for edit in edits
    ]


def _trials(case: Case, namespace: str, setup: Setup) -> list[Trial]:
    wordings = list(enumerate(case.questions))
    if not setup.every_wording:
        wordings = [random.Random(f"{setup.seed}/{case.id}").choice(wordings)]
    return [Trial(f"{case.id}/{number}", case, question, namespace) for number, question in wordings]
