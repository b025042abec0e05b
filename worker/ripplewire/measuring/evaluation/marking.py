"""Whether the answers to a question set are right, wrong or withheld. No I/O."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from ripplewire.measuring.evaluation.question_sets import Labelled
from ripplewire.measuring.evaluation.scoring import Share, share
from ripplewire_producers.replies import Answer
from ripplewire_producers.text import match_key

Mark = Literal["right", "wrong", "withheld"]


class Marked(BaseModel):
    id: str
    kind: str
    labels: list[str]
    mark: Mark
    reply: Answer
    elapsed: float  # seconds of answering since the run began, across resumptions


class Tally(BaseModel):
    right: int
    wrong: int
    withheld: int


class SetSummary(BaseModel):
    right: Share
    wrong: Share
    withheld: Share
    by_kind: dict[str, Tally]
    statuses: dict[str, int]
    model_calls: float  # these three are means for one question
    prompt_tokens: float
    completion_tokens: float
    seconds: float
    questions_a_second: float


def mark(labelled: Labelled, answer: Answer) -> Mark:
    """`vacant` asserts that there is no value, so it is wrong where there is one."""
    if not labelled.answers:
        return "wrong" if answer.status == "answered" else "right"
    if answer.status == "answered":
        return "right" if matches(labelled, answer.answers) else "wrong"
    return "wrong" if answer.status == "vacant" else "withheld"


def matches(labelled: Labelled, values: Sequence[str]) -> bool:
    """`all`: the same values. `any`: one of them, with at most one stray. `has`: the text has each, as words."""
    wanted = {_words(label) for label in labelled.answers}
    given = {_words(value) for value in values}
    if labelled.match == "all":
        return given == wanted
    if labelled.match == "any":
        return bool(given & wanted) and len(given - wanted) <= 1
    text = _words(" ".join(values))
    return all(f" {label} " in f" {text} " for label in wanted)


def marked(labelled: Labelled, answer: Answer, elapsed: float) -> Marked:
    return Marked(
        id=labelled.id,
        kind=labelled.kind,
        labels=list(labelled.answers),
        mark=mark(labelled, answer),
        reply=answer,
        elapsed=elapsed,
    )


def summarise_set(results: Sequence[Marked]) -> SetSummary:
    overall = _tally(results)
    kinds = sorted({result.kind for result in results})
    usages = [result.reply.usage for result in results]
    seconds = max(result.elapsed for result in results)
    return SetSummary(
        right=share(overall.right, len(results)),
        wrong=share(overall.wrong, len(results)),
        withheld=share(overall.withheld, len(results)),
        by_kind={kind: _tally([result for result in results if result.kind == kind]) for kind in kinds},
        statuses=dict(Counter(result.reply.status for result in results).most_common()),
        model_calls=round(sum(usage.model_calls for usage in usages) / len(results), 2),
        prompt_tokens=round(sum(usage.prompt_tokens for usage in usages) / len(results), 1),
        completion_tokens=round(sum(usage.completion_tokens for usage in usages) / len(results), 1),
        seconds=round(seconds, 1),
        questions_a_second=round(len(results) / max(seconds, 1e-3), 3),
    )


def _tally(results: Sequence[Marked]) -> Tally:
    marks = Counter(result.mark for result in results)
    return Tally(right=marks["right"], wrong=marks["wrong"], withheld=marks["withheld"])


def _words(text: str) -> str:
    """Without case or punctuation, unless punctuation is all there is."""
    return " ".join(re.findall(r"[^\W_]+", match_key(text))) or text
