"""Demonstrations written by a model, and the paper's filter for them."""

import random
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic import ValidationError

from ripplewire.answering.demonstrations.demonstration import Demonstration
from ripplewire.answering.paper import prompts as paper_prompts
from ripplewire.models.base import LanguageModel

TRIES_EACH = 3
_LONGEST_ANSWER_WORDS = 6
_LONGEST_THOUGHT_WORDS = 80
_IN_FLIGHT = 32
_FOUR_PARTS = re.compile(r"(?is)new facts?:(.+?)\n\s*question:(.+?)\n\s*thought:(.+?)\n\s*answer:([^\n]+)")


def accept(text: str) -> Demonstration | None:
    """None unless all four parts are there, and the thought and the answer are short."""
    if not (match := _FOUR_PARTS.search(text.replace("*", ""))):
        return None
    facts, question, thought, answer = (part.strip() for part in match.groups())
    if len(answer.split()) > _LONGEST_ANSWER_WORDS or len(thought.split()) > _LONGEST_THOUGHT_WORDS:
        return None
    try:
        new_facts = tuple(re.split(r"(?i)\n\s*new fact:", facts))
        return Demonstration(new_facts=new_facts, question=question, thought=thought, answer=answer.rstrip("."))
    except ValidationError:
        return None


def generate(
    model: LanguageModel, pool: Sequence[Demonstration], count: int, references: int, seed: int, timeout: float
) -> Iterator[Demonstration | None]:
    """Yields up to `count` demonstrations, and None for each reply that is dropped. No references is zero-shot."""
    shown = random.Random(seed).sample(list(pool), min(references, len(pool)))
    seen = {reference.question.casefold() for reference in shown}
    kept = asked = 0

    def write(number: int) -> Demonstration | None:
        reply = model.complete(paper_prompts.generation(shown, number, seed), time.monotonic() + timeout)
        return None if reply.cut_off else accept(reply.text)

    with ThreadPoolExecutor(_IN_FLIGHT) as threads:
        while batch := min(count - kept, count * TRIES_EACH - asked):
            for written in threads.map(write, range(asked, asked + batch)):
                is_new = written is not None and written.question.casefold() not in seen
                if written and is_new:
                    seen.add(written.question.casefold())
                    kept += 1
                yield written if is_new else None
            asked += batch
