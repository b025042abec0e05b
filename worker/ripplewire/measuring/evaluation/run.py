"""Running a benchmark: a private ledger and index in the run's folder, and the workers' own engine."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ripplewire.answering.demonstrations.demonstration import Demonstration, builtin
from ripplewire.answering.demonstrations.generation import generate
from ripplewire.answering.demonstrations.pool import Pool
from ripplewire.answering.engine import Engine
from ripplewire.answering.options import STRATEGIES, check_options
from ripplewire.index.base import Encoder, IndexUnavailable
from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import Indexer
from ripplewire.ledger.ledger import Ledger
from ripplewire.measuring.evaluation.datasets import Dataset
from ripplewire.measuring.evaluation.folder import RunFolder
from ripplewire.measuring.evaluation.protocol import Design, Setup, Trial, design
from ripplewire.measuring.evaluation.scoring import Result, Summary, judge, summarise
from ripplewire.models.base import LanguageModel, ModelUnavailable
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import SECOND, Moment
from ripplewire_producers.replies import Answer, QuestionRequest

Progress = Callable[[str, int, int], None]  # a stage's name, how much is done, and of how much

_DEMOS = "demonstrations"
_TRIES = 3
_FIRST_EDIT = 1_700_000_000 * SECOND


@dataclass(frozen=True)
class Equipment:
    model: LanguageModel
    encoder: Encoder
    concurrency: int = 32
    timeout: float = 1800


def evaluate(
    dataset: Dataset, setup: Setup, equipment: Equipment, out: Path, progress: Progress = lambda *_: None
) -> Summary:
    """Asks the questions that `out` has no result for yet."""
    options = _options(setup)
    planned = design(dataset, setup)
    folder = RunFolder(out)
    run = {"file": dataset.digest, "model": equipment.model.name, "encoder": equipment.encoder.name}
    with folder.claimed(run | setup.model_dump()):
        results = folder.results()
        done = {result.id for result in results}
        if waiting := [trial for trial in planned.trials if trial.id not in done]:
            ledger = Ledger.open(f"sqlite:///{out.absolute() / 'ledger.db'}")
            with closing(ledger.database), closing(EdgeStore(out / "index")) as store:
                indexer = Indexer(ledger, equipment.encoder, store)
                _store(planned, indexer, progress)
                _demonstrate(planned, setup, equipment, Pool(ledger.database, _DEMOS), progress)
                engine = Engine(ledger.database, equipment.model, equipment.encoder, indexer, demos_from=_DEMOS)

                def ask(trial: Trial) -> Answer:
                    handed = {"facts": list(trial.case.new_facts)} if setup.handed else {}
                    request = QuestionRequest(
                        question=trial.question, strategy=setup.strategy, options=options | handed
                    )
                    return engine.answer(
                        ledger.snapshot(trial.namespace), request, time.monotonic() + equipment.timeout
                    ).answer

                progress("answering", len(results), len(planned.trials))
                for result in _answer(
                    waiting, ask, equipment.concurrency, max((r.elapsed for r in results), default=0)
                ):
                    folder.add(result)
                    results.append(result)
                    progress("answering", len(results), len(planned.trials))
        summary = summarise(results)
        folder.finish(summary)
        return summary


def _options(setup: Setup) -> dict[str, Any]:
    check_options(setup.strategy, setup.options | ({"facts": []} if setup.handed else {}))
    # Importing adds to the built-in pool, as it does for a user. Generated pools stand alone, as in the paper.
    chosen = {"seed": setup.seed, "demos": "all" if setup.demos == "imported" else setup.demos}
    return {name: value for name, value in chosen.items() if name in STRATEGIES[setup.strategy]} | setup.options


def _store(planned: Design, indexer: Indexer, progress: Progress) -> None:
    """Fixed ids and times make this harmless to repeat."""
    ledger = indexer.ledger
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
    while indexer.step():
        progress("indexing", indexer.position(), ledger.head())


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
    trials: Sequence[Trial], ask: Callable[[Trial], Answer], concurrency: int, elapsed: float
) -> Iterator[Result]:
    began = time.monotonic() - elapsed

    def patiently(trial: Trial) -> Answer:
        for attempt in range(1, _TRIES):
            try:
                return ask(trial)
            except (ModelUnavailable, IndexUnavailable):
                time.sleep(attempt / 2)
        return ask(trial)

    threads = ThreadPoolExecutor(concurrency)
    try:
        futures = {threads.submit(patiently, trial): trial for trial in trials}
        for future in as_completed(futures):
            yield judge(futures[future], future.result(), round(time.monotonic() - began, 3))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
