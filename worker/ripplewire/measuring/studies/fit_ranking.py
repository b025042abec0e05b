"""Refits the weights in answering/chains/ranking.py and support.py, from the present ones, and prints them.

It uses development cases only, and no language model. Run it after changing a feature or the built-in demonstrations.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ripplewire.answering.chains.graph import Graph, Step
from ripplewire.answering.chains.planner import Planner
from ripplewire.answering.chains.ranking import WEIGHTS
from ripplewire.answering.chains.support import SUPPORT, Support
from ripplewire.answering.demonstrations.pool import Pool
from ripplewire.answering.dialogue import Dialogue
from ripplewire.answering.inquiry import Inquiry, Studies
from ripplewire.answering.memo import Memo
from ripplewire.answering.options import Options
from ripplewire.answering.reading import read_question
from ripplewire.core import Core
from ripplewire.language.wording import plain
from ripplewire.measuring.evaluation.datasets import Triple, read_dataset
from ripplewire.measuring.evaluation.protocol import Setup, Trial, design
from ripplewire.measuring.studies import everyday
from ripplewire.settings import Settings

# The benchmarks seldom test these, and would fit them away. Users rely on them.
BOUNDS = {"against_wording": (None, -6), "wrong_kind": (None, -6), "asked_left_out": (None, -8), "unstored": (-1.5, 0)}


class Example(NamedTuple):
    namespace: str
    demos: str
    question: str
    start: str
    steps: tuple[Step, ...]
    weight: float = 1.0


def examples(core: Core, mquake_file: Path, medcf_file: Path, size: int) -> Iterator[Example]:
    def store(namespace: str, triples: Iterable[Triple]) -> None:
        facts = (dict(zip(("subject", "relation", "object"), triple, strict=False)) for triple in triples)
        core.ledger.record({"namespace": namespace, **fact} for fact in facts)

    def example(trial: Trial, namespace: str, demos: str) -> Example:
        chain = trial.case.chain
        return Example(namespace, demos, trial.question, chain[0].subject, tuple(Step(hop.relation) for hop in chain))

    mquake, medcf = read_dataset(mquake_file.read_bytes()), read_dataset(medcf_file.read_bytes())
    planned = design(mquake, Setup(split="development", cases=1200, seed=1, background=True))
    Pool(core.database, "pool").add(planned.demonstrations, "imported")
    store("edits", mquake.edits)
    store("background", planned.stores["store-0"])
    store("unrelated", _unrelated_edits(planned.trials, mquake.edits, planned.stores["store-0"]))
    store("medical", medcf.edits)
    chance = random.Random(0)
    for namespace, count in (("edits", size), ("background", size // 4), ("unrelated", size // 3)):
        for demos in ("all", "builtin"):
            yield from (example(trial, namespace, demos) for trial in chance.sample(planned.trials, count))
    # A chain must also stop where the question does, though the ledger goes on.
    for namespace, demos in (("background", "builtin"), ("unrelated", "builtin"), ("unrelated", "all")):
        for trial in chance.sample(planned.trials, size // 6):
            if trial.case.demonstration and (hop := trial.case.demonstration.hops[0]).question:
                yield Example(namespace, demos, hop.question, hop.subject, (Step(hop.relation),))
    for trial in design(medcf, Setup(split="development", cases=size // 4, seed=1)).trials:
        yield example(trial, "medical", "builtin")._replace(weight=1.5)
    for one in everyday.load(Path(__file__).with_name("everyday_development.txt"), core.ledger):
        if one.chain:
            steps = tuple(Step(name.lstrip("~"), name[0] == "~") for name in one.chain[1:])
            yield Example(one.request.namespace, "builtin", one.request.question, one.chain[0], steps, weight=6)


def _unrelated_edits(trials: Sequence[Trial], edits: Sequence[Triple], facts: Sequence[Triple]) -> list[Triple]:
    """Every MQuAKE question touches an edit. Real ones do not, so half the edits go, and each start gets a decoy."""
    chance = random.Random(0)
    relations_of, edits_of = defaultdict(set), defaultdict(list)
    for fact in facts:
        relations_of[fact.subject].add(fact.relation)
    for edit in edits:
        edits_of[edit.relation].append(edit)
    beside: dict[str, list[str]] = defaultdict(list)
    for relations in relations_of.values():
        for relation in relations:
            beside[relation] += sorted((relations - {relation}) & edits_of.keys())
    firsts = [trial.case.chain[0] for trial in trials]
    decoys = [chance.choice(edits_of[chance.choice(beside[hop.relation] or sorted(edits_of))]) for hop in firsts]
    moved = [decoy._replace(subject=hop.subject) for decoy, hop in zip(decoys, firsts, strict=True)]
    return [*moved, *chance.sample(edits, len(edits) // 2)]


def candidates(core: Core, studies: Studies, example: Example) -> tuple[np.ndarray, np.ndarray]:
    """The features of each chain that the search finds, and whether it is the right one."""
    snapshot = core.ledger.snapshot(example.namespace)
    inquiry = Inquiry(
        asked=example.question,
        question=read_question(example.question, snapshot, studies.directory),
        snapshot=snapshot,
        strict=False,
        options=Options.model_validate({"demos": example.demos}),
        dialogue=Dialogue(core.model, deadline=0),
        memo=Memo(core.database, example.namespace),
        vectors=core.vectors,
        pool=Pool(core.database, "pool"),
        studies=studies,
    )
    graph = Graph(snapshot)
    support, rows, right = Support(graph), [], []
    for found in Planner(inquiry, graph).rank():
        reach = support.reach(found.start.text, found.steps)
        rows.append([*found.fit.features(np.array([found.chain]))[0], *(getattr(reach, name) for name in SUPPORT)])
        right.append(plain(found.start.text) == plain(example.start) and found.steps == example.steps)
    return np.array(rows), np.array(right)


def fit(lists: Sequence[tuple[np.ndarray, np.ndarray, float]]) -> dict[str, float]:
    """A softmax over each question's chains. The floor keeps a mislabelled question from pulling hard."""
    present = {**WEIGHTS, **SUPPORT}
    start = np.array(list(present.values()))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = ((weights - start) ** 2).sum(), 2 * (weights - start)
        for features, right, weight in lists:
            odds = np.exp(features @ weights - (features @ weights).max())
            chances = odds / odds.sum()
            hit = chances[right].sum()
            total -= weight * np.log(hit + 0.01)
            gradient -= weight * (chances * (right - hit)) @ features / (hit + 0.01)
        return total, gradient

    bounds = [BOUNDS.get(name, (0, None) if value >= 0 else (None, 0)) for name, value in present.items()]
    return dict(zip(present, minimize(loss, start, jac=True, bounds=bounds).x, strict=True))


def main(mquake_file: Path, medcf_file: Path, size: int) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Core(Settings(home=Path(home), database_url=None, qdrant_url=None))) as core,
    ):
        studies = Studies(core.encoder, core.reranker)
        chosen = list(examples(core, mquake_file, medcf_file, size))
        lists = [(*candidates(core, studies, example), example.weight) for example in chosen]
    for name, weight in fit([one for one in lists if one[1].any()]).items():
        print(f'    "{name}": {weight:.2f},')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mquake_file", type=everyday.existing_file, help="MQuAKE-CF-3k.json")
    parser.add_argument("medcf_file", type=everyday.existing_file, help="MedCF's train.json")
    parser.add_argument("--size", type=int, default=240, help="questions for each main setting")
    main(**vars(parser.parse_args()))
