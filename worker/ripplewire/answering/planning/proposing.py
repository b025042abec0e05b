"""Every reading of a question that the ledger allows, best first."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby, islice

from ripplewire.answering.planning.clues import Clues
from ripplewire.answering.planning.conditions import Conditions
from ripplewire.answering.planning.drafts import Draft
from ripplewire.answering.planning.giving import Giving
from ripplewire.answering.planning.paths import Paths
from ripplewire.answering.planning.scoring import Scored, Scorer
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.planning.timing import Timing
from ripplewire.answering.reading import Question

_PATHS_KEPT = 10
_LACKING_KEPT = 3  # of those that the ledger cannot answer, which are only there as rivals
_BEAM = 14
_MOST_NAMES = 8
_MOST_FIGURES = 4


def propose(question: Question, survey: Survey, clues: Clues) -> list[Scored]:
    scorer = Scorer(question, survey, clues)
    conditions, timing = Conditions(question, survey, clues), Timing(question, survey)
    giving = Giving(question, survey, conditions)

    def widened(drafts: list[Draft], *ways: Callable[[Draft], Iterable[Draft]]) -> list[Draft]:
        more = [new for draft in drafts for way in ways for new in way(draft)]
        return _best_of([*drafts, *more], lambda draft: scorer.score(draft).cost, _BEAM) if more else drafts

    paths = _best_of(list(Paths(question, survey, clues, scorer).all()), scorer.rough_cost, _PATHS_KEPT)
    drafts = [draft for path in paths for draft in timing.with_return(path)]
    for name in question.names[:_MOST_NAMES]:
        drafts = widened(drafts, partial(conditions.with_name, name=name), partial(timing.with_holder, name=name))
    for figure in question.figures[:_MOST_FIGURES]:
        drafts = widened(drafts, partial(conditions.with_figure, figure=figure))
    for date in question.dates[:_MOST_FIGURES]:
        drafts = widened(drafts, partial(conditions.with_date_as_a_value, date=date))
    drafts = widened(drafts, conditions.with_a_kind)
    whole = (timed for draft in drafts for given in giving.all(draft) for timed in timing.all(given))
    return sorted(map(scorer.score, dict.fromkeys(whole)), key=lambda scored: scored.cost)


def _best_of(drafts: list[Draft], cost: Callable[[Draft], float], most: int) -> list[Draft]:
    """So many of each size, since a short draft has yet to explain the words that a long one has used up."""

    def size(draft: Draft) -> tuple[int, bool]:
        return len(draft.edges), draft.is_stored

    by_size = sorted(drafts, key=lambda draft: (size(draft), cost(draft)))
    return [
        draft
        for (_, is_stored), alike in groupby(by_size, size)
        for draft in islice(alike, most if is_stored else _LACKING_KEPT)
    ]
