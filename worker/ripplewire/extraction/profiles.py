"""What a relation is like, judged from a few of its facts."""

from dataclasses import dataclass
from functools import lru_cache

from ripplewire.extraction.kinds import Kind, kinds_of
from ripplewire.language.figures import quantity
from ripplewire.language.wording import spoken
from ripplewire.ledger import refs
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.tagging import Tagger
from ripplewire_producers.replies import Fact

_SAMPLED = 40
_TAGGED = 4
_LONGEST_NAME = 100
_KEYS_OF_A_CATEGORY = 3  # on average, and at least
_FEWEST_TO_TELL = 20  # keys


@dataclass(frozen=True)
class Profile:
    subjects: frozenset[Kind] = frozenset()
    values: frozenset[Kind] = frozenset()
    is_many: bool = False  # its keys commonly hold several values at once
    is_categorical: bool = False  # many keys share a few values, as with sectors or parties
    is_ruled: bool = False  # a rule says whether they do, so that neither a key nor a report can say otherwise
    inverse: str | None = None  # the key of the relation that a rule makes its inverse


class Profiler:
    """Safe to share between threads."""

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._kinds = lru_cache(maxsize=10_000)(self._tagged_kinds)

    def profile(self, relation: str, snapshot: Snapshot) -> Profile:
        keys: dict[tuple[str, str | None], list[Fact]] = {}
        for fact in snapshot.sample(relation, _SAMPLED):
            keys.setdefault((fact.subject, fact.subject_id), []).append(fact)
        # One firm with two chief executives does not make the relation many-valued.
        is_many = 3 * sum(len(facts) > 1 for facts in keys.values()) >= max(len(keys), 1)
        examples = {fact.object: fact.subject for facts in keys.values() for fact in facts[:2]}
        subjects, values = self._kinds(spoken(relation), tuple(examples.items())[:_TAGGED])
        distinct = {fact.object for facts in keys.values() for fact in facts}
        key = refs.relation_key(relation)
        ruled, inverse = snapshot.rules.values_of(key), snapshot.rules.inverse_of(key)
        return Profile(
            subjects,
            values,
            is_many=ruled == "many" if ruled else is_many,
            is_categorical=len(keys) >= max(_FEWEST_TO_TELL, _KEYS_OF_A_CATEGORY * len(distinct)),
            is_ruled=bool(ruled),
            inverse=inverse and refs.relation_key(inverse),
        )

    def _tagged_kinds(
        self, relation: str, examples: tuple[tuple[str, str], ...]
    ) -> tuple[frozenset[Kind], frozenset[Kind]]:
        pairs = [(subject[:_LONGEST_NAME], value[:_LONGEST_NAME]) for value, subject in examples]
        sentences = [f"{subject}'s {relation} is {value}." for subject, value in pairs]
        subjects, values = set[Kind](), set[Kind]()
        for (subject, value), sentence, tags in zip(pairs, sentences, self._tagger.tag(sentences), strict=True):
            value_start = len(sentence) - len(value) - 1
            subjects.update(*(kinds_of(subject, tag.label) for tag in tags if tag.start < len(subject)))
            label = next((tag.label for tag in tags if tag.end > value_start), None)
            values |= kinds_of(value, None if quantity(value) and not value.istitle() else label)
        return frozenset(subjects), frozenset(values)
