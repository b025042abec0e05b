"""From answers to figures. No I/O."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from pydantic import BaseModel

from ripplewire.measuring.evaluation.protocol import Trial
from ripplewire_producers.replies import Answer
from ripplewire_producers.text import match_key

_Z = 1.96


class Result(BaseModel):
    id: str
    case: str
    hops: int
    labels: list[str]
    right: bool
    lenient: bool
    reply: Answer
    elapsed: float  # seconds of answering since the run began, across resumptions


class Share(BaseModel):
    right: int
    of: int
    percent: float
    interval: tuple[float, float]  # Wilson, 95%

    def __str__(self) -> str:
        return f"{self.percent:.1f}% ({self.interval[0]:.0f}-{self.interval[1]:.0f}), {self.right} of {self.of}"


class Summary(BaseModel):
    accuracy: Share
    lenient: Share
    any_wording: Share | None
    any_wording_lenient: Share | None
    by_hops: dict[int, Share]
    statuses: dict[str, int]
    model_calls: float  # these three are means for one question
    prompt_tokens: float
    completion_tokens: float
    seconds: float
    questions_a_second: float


def judge(trial: Trial, answer: Answer, elapsed: float) -> Result:
    """Right is an exact match with the label or an alias. Lenient is the paper's: the label occurs anywhere."""
    labels = [match_key(label).rstrip(".") for label in trial.case.labels]
    right = match_key(answer.answer or "").rstrip(".") in labels
    said = match_key(f"{answer.thought or ''} {answer.answer or ''}")
    return Result(
        id=trial.id,
        case=trial.case.id,
        hops=len(trial.case.chain),
        labels=list(trial.case.labels),
        right=right,
        lenient=right or labels[0] in said,
        reply=answer,
        elapsed=elapsed,
    )


def share(right: int, of: int, independent: int | None = None) -> Share:
    """Wordings of one case rise and fall together, so the interval counts only `independent` cases."""
    rate, size = right / of, independent or of
    centre = (rate + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    spread = _Z * math.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    interval = (round(100 * max(centre - spread, 0), 1), round(100 * (centre + spread), 1))
    return Share(right=right, of=of, percent=round(100 * rate, 1), interval=interval)


def _per_question(results: Sequence[Result], test: Callable[[Result], bool] = lambda result: result.right) -> Share:
    return share(sum(map(test, results)), len(results), len({result.case for result in results}))


def summarise(results: Sequence[Result]) -> Summary:
    cases = len({result.case for result in results})
    usages = [result.reply.usage for result in results]
    seconds = max(result.elapsed for result in results)

    def any_wording(test: Callable[[Result], bool]) -> Share | None:
        return share(len({result.case for result in results if test(result)}), cases) if cases < len(results) else None

    return Summary(
        accuracy=_per_question(results),
        lenient=_per_question(results, lambda result: result.lenient),
        any_wording=any_wording(lambda result: result.right),
        any_wording_lenient=any_wording(lambda result: result.lenient),
        by_hops={
            hops: _per_question([r for r in results if r.hops == hops]) for hops in sorted({r.hops for r in results})
        },
        statuses=dict(Counter(result.reply.status for result in results).most_common()),
        model_calls=round(sum(usage.model_calls for usage in usages) / len(results), 2),
        prompt_tokens=round(sum(usage.prompt_tokens for usage in usages) / len(results), 1),
        completion_tokens=round(sum(usage.completion_tokens for usage in usages) / len(results), 1),
        seconds=round(seconds, 1),
        questions_a_second=round(len(results) / max(seconds, 1e-3), 3),
    )
