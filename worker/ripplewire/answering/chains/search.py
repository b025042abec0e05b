"""A beam search for the chains that fit a question's words and the ledger's shape."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ripplewire.answering.chains.graph import Graph, Step
from ripplewire.answering.chains.ranking import Fit, name_score
from ripplewire.answering.chains.support import SUPPORT, Support
from ripplewire.answering.planning.vocabulary import Vocabulary
from ripplewire.answering.prompts import MOST_HOPS
from ripplewire.answering.reading import Question
from ripplewire.language.mentions import Mention, unstored_mentions
from ripplewire.language.wording import asked_by
from ripplewire_producers.text import match_key

_BEAM = 12
_HOPELESS = 6.0  # once the best chain of a length trails a shorter one by this, longer ones are not tried
_STARTS_TRIED = 3
_START_MARGIN = 6.0


class Found(NamedTuple):
    start: Mention
    fit: Fit
    chain: tuple[int, ...]
    steps: tuple[Step, ...]
    words_score: float
    score: float


def _ranked_names(question: Question, vocabulary: Vocabulary, also: Sequence[Mention] = ()) -> dict[Mention, float]:
    mentions = {(mention.first, mention.last): mention for mention in question.stored}
    for mention in (*unstored_mentions(question.text, question.tokens, vocabulary.knows), *also):
        joins_two = sum(map(mention.contains, question.stored)) > 1 and " and " in mention.text
        if not joins_two and not any(stored.contains(mention) for stored in question.stored):
            mentions.setdefault((mention.first, mention.last), mention)
    scores = {mention: name_score(mention, question.tokens, vocabulary) for mention in mentions.values()}
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def likely_starts(question: Question, vocabulary: Vocabulary, also: Sequence[Mention] = ()) -> list[Mention]:
    """Rival readings of where the chain starts, likeliest first."""
    scores = _ranked_names(question, vocabulary, also)
    return [mention for mention in scores if scores[mention] > max(scores.values()) - _START_MARGIN][:_STARTS_TRIED]


def new_relations(question: Question, vocabulary: Vocabulary) -> Iterator[str]:
    """Unfamiliar words that stand where a relation would: "the shoe size of X", "X's shoe size"."""
    tokens = question.tokens
    if (asked := asked_by(tokens)) is not None and not vocabulary.knows(tokens[asked].word):
        word = tokens[asked].word
        yield f"{word} by" if word.endswith("ed") else f"{tokens[0].word} {word}"
    named = {index for mention in question.stored for index in range(mention.first, mention.last)}
    plain_word = [
        token.carries_meaning and not token.text.istitle() and index not in named for index, token in enumerate(tokens)
    ]
    for is_run, group in groupby(range(len(tokens)), plain_word.__getitem__):
        run = list(group)
        before = tokens[run[0] - 1].word if run[0] else "the"
        after = tokens[run[-1] + 1].word if run[-1] + 1 < len(tokens) else ""
        placed = (before in ("the", "'s", "what", "which") and after in ("of", "for")) or (
            before == "'s" and after in ("", "'s")
        )
        if is_run and placed and len(run) <= 3 and not all(vocabulary.knows(tokens[index].word) for index in run):
            yield question.text[tokens[run[0]].start : tokens[run[-1]].end]


def search(start: Mention, fit: Fit, vocabulary: Vocabulary, graph: Graph) -> Iterator[Found]:
    support = Support(graph)
    likely = fit.likely_relations()
    steps = [2 * relation for relation in likely] + [
        2 * relation + 1 for relation in likely if fit.may_invert(relation)
    ]
    named = [Step(relation, inverse) for relation in vocabulary.relations for inverse in (False, True)]
    suggested = fit.suggested_chains()
    best = -np.inf
    beam: list[tuple[int, ...]] = [()]
    for length in range(1, MOST_HOPS + 1):
        chains, reaches = [], []
        prefixes = {*beam, *(chain[: length - 1] for chain in suggested if len(chain) == length)}
        for prefix in sorted(prefixes):
            reach = support.reach(start.text, [named[step] for step in prefix])
            keys = {key for entity in reach.frontier for key in graph.relation_keys(entity)}
            present = {2 * vocabulary.index[key] for key in keys if key in vocabulary.index}
            for step in sorted({*steps, *present}):
                chains.append((*prefix, step))
                reaches.append(reach)
        if not chains:
            return
        words_scores, promise = fit.scores(np.array(chains))
        hopes = words_scores + np.array([reach.score for reach in reaches]) + SUPPORT["stored"]
        scores = np.full(len(chains), -np.inf)
        leaders = [-np.inf] * _BEAM
        # The ledger is read only for chains that its support could lift into the beam.
        for index in np.argsort(-hopes, kind="stable"):
            if hopes[index] <= leaders[0]:
                break
            scores[index] = words_scores[index] + support.estimate(reaches[index], named[chains[index][-1]])
            heapq.heappushpop(leaders, scores[index])
        # Half of the beam ignores the ledger, so that a plan stays good when the facts change.
        kept = {*np.argsort(-scores, kind="stable")[:_BEAM], *np.argsort(-words_scores, kind="stable")[:_BEAM]}
        kept.update(index for index, chain in enumerate(chains) if chain in suggested)
        beam = [chains[index] for index in sorted({*kept, *np.argsort(-promise, kind="stable")[:_BEAM]})]
        for index in sorted(kept):
            chain, words_score = chains[index], float(words_scores[index])
            score = words_score + support.estimate(reaches[index], named[chain[-1]])
            best = max(best, score)
            yield Found(start, fit, chain, tuple(named[step] for step in chain), words_score, score)
        if length > len(fit.words) or scores.max() < best - _HOPELESS:
            return


def find_again(question: Question, name: str) -> Mention | None:
    """Where the question holds a name that the model copied from it."""
    for first, opening in enumerate(question.tokens):
        for last, closing in enumerate(question.tokens[first:], first + 1):
            text = question.text[opening.start : closing.end]
            if match_key(text) == match_key(name):
                return Mention(text, first, last, stored=False)
    return None
