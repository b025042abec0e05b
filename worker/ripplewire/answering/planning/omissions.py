"""The words of a question that a draft leaves out, and what each costs. One unit is about one ordinary word."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from ripplewire.answering.naming import Name
from ripplewire.answering.planning.clues import CLEAR, FAINT, Clues
from ripplewire.answering.planning.drafts import Draft, Job
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue
from ripplewire.language.roles import Role, is_idle
from ripplewire.language.verbs import base_form
from ripplewire.language.wording import FORMS_OF_BE, QUALIFIERS, TELLING_QUESTION_WORDS, label_words, stem

# All costs were set by hand, on development questions.
_BY_ROLE = {
    Role.NONE: 0.0,
    Role.LABEL: 0.05,
    Role.KIND: 0.25,
    Role.HEAD: 0.3,
    Role.MODIFIER: 0.5,
    Role.OTHER: 0.8,
    Role.LINK: 2.0,
    Role.ASKED: 2.0,
}
# More, as far as the word means some other relation.
_IF_LOUD = dict.fromkeys(Role, 2.5) | {Role.KIND: 1.25, Role.LABEL: 0.3}
_QUIET = 0.25
_UNSTORED_MEANING = 0.6  # how much it counts if that relation is only in the demonstrations
_BINDING = 4.0  # a name, a date, a figure, or a cue that changes the answer; half for each further token
_STORED_WORD = 1.2  # an ordinary word that is also a stored name: "which STRIKERS"
_LOOSE_CUE = 0.3
_IDLE_WORD = 0.1
_ASKED_OF_A_THING = 2.0  # times the usual cost


class Omission(NamedTuple):
    place: int
    role: Role
    cost: float
    is_binding: bool = False  # no reading that leaves it out can be right


class Omissions:
    def __init__(self, question: Question, clues: Clues) -> None:
        self._question = question
        self._clues = clues
        self._roots = [stem(base_form(token.word)) for token in question.tokens]
        self._cued = {place for said in question.cues for place in said.indexes}
        self._of_now = {place for said in question.said(Cue.NOW) for place in said.indexes}
        unsure = (name for name in question.names if name.stored and not name.sure and not name.guessed)
        self._stored_words = {place for name in unsure for place in name.indexes}
        self._aside = cache(self._accounted_for)
        self._spells = cache(self._is_in_the_name)

    def of(self, draft: Draft, words: Sequence[int | None], excused: Collection[int]) -> Iterator[Omission]:
        """`words` has each edge's own word."""
        question, roles = self._question, self._question.roles(draft.names)
        if self._locates_the_last_hop(draft):
            yield Omission(0, Role.OTHER, _BINDING / 2, is_binding=True)
        unused = [name for name in question.names if name.sure and draft.can_use(name)]
        for place, role in enumerate(roles):
            if place in excused or place in words:
                continue
            is_binding = role is not Role.LABEL and (
                place in question.binding or any(_binds(name, place, roles, draft) for name in unused)
            )
            if role is Role.NONE and not is_binding and place not in self._cued:
                continue
            if any(self._spells(place, edge.relation) for edge in draft.edges):
                if question.word(place) in QUALIFIERS:
                    continue
            elif is_binding:
                yield Omission(
                    place, role, _BINDING / 2 if place - 1 in question.binding else _BINDING, is_binding=True
                )
                continue
            asides = (
                self._aside(place, role, edge.relation, edge.job, word, Role.NONE if word is None else roles[word])
                for edge, word in zip(draft.edges, words, strict=True)
            )
            omission = self._ordinary(place, role, max(asides, default=0.0))
            if self._is_asked_of_a_thing(place, roles):
                omission = omission._replace(cost=_ASKED_OF_A_THING * omission.cost)
            if omission.cost:
                yield omission

    def _is_asked_of_a_thing(self, place: int, roles: Sequence[Role]) -> bool:
        """ "What TYPES are the films that…" asks for something about the films, and so for one more hop."""
        is_joined = self._question.word(place + 1) in FORMS_OF_BE and self._question.word(place + 2) == "the"
        return roles[place] is Role.HEAD and is_joined and Role.KIND in roles[place + 3 : place + 4]

    def _ordinary(self, place: int, role: Role, gain: float) -> Omission:
        """`gain` is how far some relation of the draft accounts for it."""
        question, clues = self._question, self._clues
        if place in self._stored_words and role in (Role.HEAD, Role.MODIFIER, Role.OTHER) and gain < CLEAR:
            return Omission(place, role, _STORED_WORD)
        if role is not Role.ASKED:
            if place in self._cued and place not in question.binding:
                return Omission(place, Role.NONE, 0.0 if place in self._of_now else _LOOSE_CUE)
            if is_idle(question.word(place)) and not clues.names_a_relation(place):
                return Omission(place, Role.NONE, _IDLE_WORD if gain < FAINT else 0.0)
        loudness = max(clues.loudness(place), _UNSTORED_MEANING * clues.elsewhere(place))
        cost = _BY_ROLE[role] * max(0.0, 1 - gain / CLEAR) + _IF_LOUD[role] * max(0.0, loudness - _QUIET - gain)
        return Omission(place, role, cost)

    def _is_in_the_name(self, place: int, relation: str) -> bool:
        return self._clues.is_spelt(place, relation) or self._question.word(place) in label_words(relation)

    def _accounted_for(self, place: int, role: Role, relation: str, job: Job, own: int | None, own_role: Role) -> float:
        """How far a word is accounted for by a relation that has its `own` word already."""
        gain, is_spelt = self._clues.gain(place, relation), self._clues.is_spelt(place, relation)
        if own is None or self._question.word(own) in TELLING_QUESTION_WORDS:
            return 0.0 if job is Job.HOP and is_spelt else gain
        names_its_kind = bool({role, own_role} & {Role.HEAD, Role.KIND})  # "which director directed"
        if self._roots[place] == self._roots[own]:
            return gain if names_its_kind else 0.0
        between = self._question.tokens[min(place, own) + 1 : max(place, own)]
        is_adjacent = len(between) <= 2 and not any(token.text[0].isupper() for token in between)
        if gain > self._clues.gain(own, relation) + FAINT and not (names_its_kind or is_adjacent):
            return 0.0  # The weaker word is then not this relation's.
        if role in (Role.LINK, Role.ASKED) and any(token.word in ("the", "'s") for token in between):
            return gain if is_spelt else 0.0  # "The secretary of the CEO" is two hops, however alike its words.
        if is_adjacent or names_its_kind or role is Role.LABEL:
            return gain
        return 0.0 if own_role is Role.LINK else gain / 2

    def _locates_the_last_hop(self, draft: Draft) -> bool:
        """ "Where is the club that…?" asks where the club is, and not for the club."""
        question, gain = self._question, self._clues.gain
        if question.word(0) != "where" or question.word(1) not in FORMS_OF_BE or question.word(2) != "the":
            return False
        subject = takewhile(lambda place: question.tokens[place].carries_meaning, range(3, len(question.tokens)))
        last = [edge.relation for edge in draft.hops[-1:] if gain(0, edge.relation) < FAINT]
        return any(gain(place, relation) >= CLEAR for place in subject for relation in last)


def _binds(name: Name, place: int, roles: Sequence[Role], draft: Draft) -> bool:
    """Capitals that the ledger does not know may only describe what is asked for: "which NBA team"."""
    if place not in name.indexes:
        return False
    if roles[place] is Role.NONE:
        return all(roles[other] is Role.NONE for other in name.indexes)  # a title of small words: "From Me to You"
    noun = next(role for role in roles[place:] if role is not Role.MODIFIER)
    return name.is_known or not draft.names or noun is not Role.HEAD
