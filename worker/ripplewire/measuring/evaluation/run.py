"""Running a benchmark: a private ledger and index in the run's folder, and the workers' own engine."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ripplewire.answering.demonstrations.demonstration import Demonstration, builtin
from ripplewire.answering.demonstrations.generation import generate
from ripplewire.answering.demonstrations.pool import Pool
from ripplewire.answering.engine import Engine
from ripplewire.answering.options import STRATEGIES, check_options
from ripplewire.index.base import Encoder, IndexUnavailable, Reranker
from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import Indexer
from ripplewire.ledger.ledger import Ledger
from ripplewire.measuring.evaluation.datasets import Dataset
from ripplewire.measuring.evaluation.folder import RunFolder
from ripplewire.measuring.evaluation.marking import Marked, SetSummary, marked, summarise_set
from ripplewire.measuring.evaluation.protocol import Design, Setup, Trial, design
from ripplewire.measuring.evaluation.question_sets import Labelled, QuestionSet, SetSetup, chosen
from ripplewire.measuring.evaluation.scoring import Result, Summary, judge, summarise
from ripplewire.models.base import LanguageModel, ModelUnavailable
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.moments import SECOND, Moment
from ripplewire_producers.replies import Answer, QuestionRequest

T = TypeVar("T")
Progress = Callable[[str, int, int], None]  # a stage's name, how much is done, and of how much

_DEMOS = "demonstrations"
_TRIES = 3
_FIRST_EDIT = 1_700_000_000 * SECOND


@dataclass(frozen=True)
class Equipment:
    model: LanguageModel
    encoder: Encoder
    reranker: Reranker
    concurrency: int = 32
    timeout: float = 1800

    def describe(self, digest: str) -> dict[str, str]:
        return {"file": digest, "model": self.model.name, "encoder": self.encoder.name}


def evaluate(
    dataset: Dataset, setup: Setup, equipment: Equipment, out: Path, progress: Progress = lambda *_: None
) -> Summary:
    """Asks the questions that `out` has no result for yet."""
    options = _options(setup)
    planned = design(dataset, setup)
    folder = RunFolder(out)

    def request(trial: Trial) -> QuestionRequest:
        handed = {"facts": list(trial.case.new_facts)} if setup.handed else {}
        return QuestionRequest(
            question=trial.question, namespace=trial.namespace, strategy=setup.strategy, options=options | handed
        )

    with folder.claimed(equipment.describe(dataset.digest) | setup.model_dump()):
        results = folder.results(Result)
        done = {result.id for result in results}
        if waiting := [trial for trial in planned.trials if trial.id not in done]:
            with _private_index(out, equipment) as indexer:
                _store(planned, indexer.ledger)
                _index(indexer, progress)
                _demonstrate(planned, setup, equipment, Pool(indexer.ledger.database, _DEMOS), progress)
                progress("answering", len(results), len(planned.trials))
                elapsed = max((result.elapsed for result in results), default=0)
                for trial, answer, seconds in _answer(waiting, request, indexer, equipment, elapsed):
                    results.append(judge(trial, answer, seconds))
                    folder.add(results[-1])
                    progress("answering", len(results), len(planned.trials))
        summary = summarise(results)
        folder.finish(summary)
        return summary


def evaluate_set(
    question_set: QuestionSet, setup: SetSetup, equipment: Equipment, out: Path, progress: Progress = lambda *_: None
) -> SetSummary:
    """Asks the questions that `out` has no result for yet."""
    check_options(setup.strategy, setup.options)
    questions = chosen(question_set.questions, setup)
    folder = RunFolder(out)

    def request(labelled: Labelled) -> QuestionRequest:
        return QuestionRequest(
            question=labelled.question, strict=not setup.memory, strategy=setup.strategy, options=setup.options
        )

    with folder.claimed(equipment.describe(question_set.digest) | setup.model_dump()):
        results = folder.results(Marked)
        done = {result.id for result in results}
        if waiting := [labelled for labelled in questions if labelled.id not in done]:
            with _private_index(out, equipment) as indexer:
                _store_events(question_set, indexer.ledger)
                _index(indexer, progress)
                progress("answering", len(results), len(questions))
                elapsed = max((result.elapsed for result in results), default=0)
                for labelled, answer, seconds in _answer(waiting, request, indexer, equipment, elapsed):
                    results.append(marked(labelled, answer, seconds))
                    folder.add(results[-1])
                    progress("answering", len(results), len(questions))
        summary = summarise_set(results)
        folder.finish(summary)
        return summary


@contextmanager
def _private_index(out: Path, equipment: Equipment) -> Iterator[Indexer]:
    ledger = Ledger.open(f"sqlite:///{out.absolute() / 'ledger.db'}")
    with closing(ledger.database), closing(EdgeStore(out / "index")) as store:
        yield Indexer(ledger, equipment.encoder, store)


def _options(setup: Setup) -> dict[str, Any]:
    check_options(setup.strategy, setup.options | ({"facts": []} if setup.handed else {}))
    # Importing adds to the built-in pool, as it does for a user. Generated pools stand alone, as in the paper.
    implied = {"seed": setup.seed, "demos": "all" if setup.demos == "imported" else setup.demos}
    return {name: value for name, value in implied.items() if name in STRATEGIES[setup.strategy]} | setup.options


def _store(planned: Design, ledger: Ledger) -> None:
    """Fixed ids and times make this harmless to repeat."""
    for namespace, triples in planned.stores.items():
        receipts = ledger.record(
            {
                "namespace": namespace,
                "id": str(number),
                "time": Moment(_FIRST_EDIT + number * SECOND).text(),
                "subject": triple.subject,
                "relation": triple.relation,
                "object": triple.object,
            }
            for number, triple in enumerate(triples)
        )
        for triple, receipt in zip(triples, receipts, strict=True):
            if receipt.refused:
                raise InvalidInput(None, f"the edit of {triple.subject[:60]!r} cannot be stored: {receipt.reason}")


def _store_events(question_set: QuestionSet, ledger: Ledger) -> None:
    """An event's place is its id, if it has none, which makes this harmless to repeat."""
    events = question_set.events
    receipts = ledger.record({"id": place} | event | {"namespace": DEFAULT} for place, event in events.items())
    for place, receipt in zip(events, receipts, strict=True):
        if receipt.refused:
            raise InvalidInput(place, f"cannot be stored: {receipt.reason}")


def _index(indexer: Indexer, progress: Progress) -> None:
    while indexer.step():
        progress("indexing", indexer.position(), indexer.ledger.head())


def _demonstrate(planned: Design, setup: Setup, equipment: Equipment, pool: Pool, progress: Progress) -> None:
    if setup.demos == "imported":
        pool.add(planned.demonstrations, "imported")
    elif setup.demos != "builtin" and not any(pool.listing(setup.demos)):
        wanted = check_options(setup.strategy, setup.options).candidates
        references = setup.references if setup.demos == "few-shot" else 0
        written: list[Demonstration] = []
        for one in generate(
            equipment.model, planned.demonstrations or builtin(), wanted, references, setup.seed, equipment.timeout
        ):
            written += [one] if one else []
            progress("generating demonstrations", len(written), wanted)
        pool.add(written, setup.demos)


def _answer(
    waiting: Sequence[T],
    request: Callable[[T], QuestionRequest],
    indexer: Indexer,
    equipment: Equipment,
    elapsed: float,
) -> Iterator[tuple[T, Answer, float]]:
    """Each with its answer and the seconds since the run began, as they finish. The engine sees only the request."""
    ledger = indexer.ledger
    engine = Engine(ledger.database, equipment.model, equipment.encoder, equipment.reranker, indexer, demos_from=_DEMOS)
    began = time.monotonic() - elapsed

    def ask(asked: QuestionRequest) -> Answer:
        return engine.answer(ledger.snapshot(asked.namespace), asked, time.monotonic() + equipment.timeout).answer

    def patiently(asked: QuestionRequest) -> Answer:
        for attempt in range(1, _TRIES):
            try:
                return ask(asked)
            except (ModelUnavailable, IndexUnavailable):
                time.sleep(attempt / 2)
        return ask(asked)

    threads = ThreadPoolExecutor(equipment.concurrency)
    try:
        futures = {threads.submit(patiently, request(one)): one for one in waiting}
        for future in as_completed(futures):
            yield futures[future], future.result(), round(time.monotonic() - began, 3)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
