"""Asks everyday questions of small made-up ledgers, with the model that RIPPLEWIRE_LLM_URL names."""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ripplewire.core import Core
from ripplewire.ledger.ledger import Ledger
from ripplewire.measuring.evaluation.scoring import share
from ripplewire.settings import load_settings
from ripplewire_producers.replies import Answer, QuestionRequest


class Everyday(NamedTuple):
    request: QuestionRequest
    expected: str
    chain: list[str]

    def is_met_by(self, answer: Answer) -> bool:
        given = sorted((answer.answer or answer.status).lower().split(", "))
        return any(sorted(one.lower().split(", ")) == given for one in self.expected.split("/"))


def load(path: Path, ledger: Ledger) -> Iterator[Everyday]:
    """Records each block's facts in a namespace of its own, and yields its questions."""
    for number, block in enumerate(path.read_text(encoding="utf-8").split("\n\n")[1:]):
        namespace = f"everyday-{number}"
        for line in block.splitlines():
            if " => " in line:
                question, expected, *chain = line.split(" => ")
                request = QuestionRequest(question=question.lstrip("!"), strict=line[0] == "!", namespace=namespace)
                yield Everyday(request, expected, chain[0].split(" > ") if chain else [])
            else:
                fact = dict(zip(("subject", "relation", "object"), line.lstrip("+").split(" | "), strict=True))
                ledger.record([{"op": "add" if line[0] == "+" else "set", "namespace": namespace, **fact}])


def existing_file(name: str) -> Path:
    if not Path(name).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {name}")
    return Path(name)


def main(path: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        own = {"home": Path(home), "database_url": None, "qdrant_url": None, "question_timeout": 1800}
        with closing(Core(load_settings().model_copy(update=own))) as core, ThreadPoolExecutor(32) as threads:
            questions = list(load(path, core.ledger))
            answers = list(threads.map(lambda one: core.answer(one.request).answer, questions))
    wrong = [(one, answer) for one, answer in zip(questions, answers, strict=True) if not one.is_met_by(answer)]
    for one, answer in wrong:
        print(
            f"{one.request.question}\n  wanted {one.expected}, got {answer.answer or answer.status}: {answer.thought}"
        )
    print(share(len(questions) - len(wrong), len(questions)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=existing_file, help="such as everyday_test.txt, beside this module")
    main(parser.parse_args().file)
