"""The words that a reading leaves out and that could change the answer. While there are any, it is not given."""

from collections.abc import Iterator
from itertools import pairwise

from ripplewire.answering.planning.clues import CLEAR, FAINT, Clues
from ripplewire.answering.planning.drafts import Edge, Job
from ripplewire.answering.planning.omissions import Omission
from ripplewire.answering.planning.scoring import Scored
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue
from ripplewire.language.direction import Form, form_of
from ripplewire.language.roles import Role, asking_word, is_a_sort, is_idle
from ripplewire.language.wording import ARTICLES, FORMS_OF_BE, FORMS_OF_DO, PREPOSITIONS

_SLIGHT = 0.45  # an omission that costs less is as good as accounted for
_FAIR = 0.35  # one relation of a reading may have a word that points to it only this strongly
_MEANS_ANOTHER, _NAMES_ANOTHER = 0.7, 0.9
_RELATIVES = frozenset({"that", "who", "which", "whose", "where", "wherein"})


class Audit:
    """One reading, held against the question. Words are given by their place in it."""

    def __init__(self, question: Question, clues: Clues, scored: Scored) -> None:
        self._question = question
        self._clues = clues
        self._scored = scored
        self._draft = scored.draft
        self._roles = question.roles(scored.draft.names)
        self._worded = list(zip(scored.draft.edges, scored.words, strict=True))

    def doubts(self) -> list[int]:
        return sorted(
            {
                *(omission.place for omission in self._scored.omissions if self._matters(omission)),
                *self._beyond_a_noun(),
                *self._links_too_many(),
            }
        )

    def grave_doubts(self) -> list[int]:
        """Those that stand however leniently it is read. A long chain has many ways to be worded."""
        if len(self._draft.edges) == 1:
            return self.doubts()
        question, roles = self._question, self._roles
        words = [token.word for token in question.tokens]
        has_a_main_verb = not FORMS_OF_DO.isdisjoint(words) and _RELATIVES.isdisjoint(words[3:])
        asking = [
            place for place in self._beyond_a_noun() if has_a_main_verb or roles[place] in (Role.HEAD, Role.ASKED)
        ]
        beyond = [place for place in asking if not is_idle(question.word(place))]
        return sorted({*beyond, *self._links_too_many()})

    def is_evident(self) -> bool:
        """Every hop has a clear word or needs none, and nothing is left over, so no model need judge it."""
        if (
            self._scored.misfits
            or self.doubts()
            or any(omission.cost >= _SLIGHT for omission in self._scored.omissions)
        ):
            return False
        if not self._draft.is_one_hop:
            return all(self._gain(edge, word) >= CLEAR or not self._needs_a_word(edge) for edge, word in self._worded)
        edge, word = self._worded[0]
        if word is None:
            return False
        return self._clues.is_said_in_full(edge.relation) or (edge.step.inverse and self._gain(edge, word) >= CLEAR)

    def holds_together(self) -> bool:
        """For a reading of several parts, each of which the ledger bears out. A hop on the way may go unsaid."""
        if self._scored.misfits or self.doubts():
            return False
        hops = self._draft.hops
        unclear = [
            (edge, self._gain(edge, word))
            for edge, word in self._worded
            if self._needs_a_word(edge) and self._gain(edge, word) < CLEAR
        ]
        may_go_unsaid = [
            edge for edge, following in pairwise(hops) if edge.job is Job.HOP and not following.step.inverse
        ]
        is_borrowed = any(
            word is not None and self._clues.names_a_relation(word) and not self._clues.is_spelt(word, edge.relation)
            for edge, word in self._worded
            if edge.job in (Job.HOP, Job.RETURN)
        )
        # Two guesses in one reading are one too many.
        return (
            not is_borrowed
            and len(unclear) <= 1
            and all(gain >= _FAIR or edge in may_go_unsaid for edge, gain in unclear)
        )

    def restrictions(self) -> list[int]:
        """ "Which FEMALE senators" only describes a single answer, but would have to narrow a list."""
        omissions = [omission for omission in self._scored.omissions if omission.cost > _SLIGHT / 2]
        places = [
            omission.place
            for omission in omissions
            if omission.role is Role.MODIFIER and not self._is_on_the_subject(omission.place)
        ]
        last = self._draft.hops[-1] if self._draft.hops else None
        # The values of `board member` are board members, and nothing says which of them are WOMEN.
        if last and not last.step.inverse and form_of(last.relation) is Form.NOUN and self._has_its_own_word(last):
            heads = (omission.place for omission in omissions if omission.role is Role.HEAD)
            places += (place for place in heads if not is_a_sort(self._question.word(place)))
        return sorted(places)

    def weak_words(self) -> list[int]:
        """What to name when no word is a doubt, and yet the reading does not convince."""
        left_out = [one.place for one in self._scored.omissions if one.role is not Role.LABEL and one.cost >= _SLIGHT]
        return sorted(
            left_out or [word for edge, word in self._worded if word is not None and self._gain(edge, word) < 0.9]
        )

    def _matters(self, omission: Omission) -> bool:
        draft, place, role = self._draft, omission.place, omission.role
        if omission.is_binding:
            return True
        if not draft.edges:
            return role is not Role.LABEL or self._clues.names_a_relation(place)
        if not draft.names and role is Role.KIND:  # It may be a name that the ledger lacks.
            is_counted = any(said.last == place for said in self._question.said(Cue.MORE, Cue.LESS))
            return not is_counted and not is_a_sort(self._question.word(place))
        if self._asks_for_another_relation(place) or self._is_claimed_of_the_values(omission):
            return True
        if omission.cost < _SLIGHT or role in (Role.LABEL, Role.NONE):
            return False
        # Until a question's one hop has a word of its own, any other may be a way of saying it.
        is_all_said = not draft.is_one_hop or self._has_its_own_word(draft.edges[0])
        is_vague = is_a_sort(self._question.word(place)) or (
            role is Role.MODIFIER and self._roles[place + 1] is Role.HEAD
        )
        if (
            self._clues.loudness(place) >= _NAMES_ANOTHER
            and is_all_said
            and not is_vague
            and not self._fits_the_period()
        ):
            return True
        if role is Role.MODIFIER:
            noun = next(role for role in self._roles[place:] if role is not Role.MODIFIER)
            return noun is Role.LINK and is_all_said and not self._fits_the_period()
        if role in (Role.LINK, Role.ASKED):
            is_one_of_several = sum(role in (Role.LINK, Role.ASKED) for role in self._roles) > 1
            return is_one_of_several or (is_all_said and not self._fits_the_period())
        if role is Role.KIND:
            return self._clues.names_a_relation(place) and not is_a_sort(self._question.word(place)) and is_all_said
        if role is Role.HEAD:
            if self._is_the_kind_of_a_subject(place):
                return False
            is_a_relation = (
                self._clues.loudness(place) >= _MEANS_ANOTHER or self._clues.elsewhere(place) >= _MEANS_ANOTHER
            )
            return is_a_relation and not draft.is_one_hop
        # In "the club that she PLAYS for", the noun has said most of it.
        is_related = any(
            self._clues.gain(place, edge.relation)
            >= (FAINT / 2 if word is not None and self._roles[word] is Role.KIND else FAINT)
            for edge, word in self._worded
        )
        means_another = self._clues.loudness(place) >= _MEANS_ANOTHER
        return is_all_said and not self._fits_the_period() and (not is_related or (means_another and omission.cost > 1))

    def _asks_for_another_relation(self, place: int) -> bool:
        """ "What is the main LANGUAGE used in the country that…?" is not answered by the country."""
        question, draft = self._question, self._draft
        return (
            place == asking_word(question.tokens, self._roles)
            and self._roles[place] is not Role.NONE
            and not is_a_sort(question.word(place))
            and self._clues.loudness(place) >= _MEANS_ANOTHER
            and not any(edge.step.inverse or self._clues.gain(place, edge.relation) >= FAINT for edge in draft.edges)
            and not self._fits_the_period()
        )

    def _is_the_kind_of_a_subject(self, place: int) -> bool:
        """ "Which Orion DRUGS" are whatever leads to Orion, and ask for no further hop."""
        draft = self._draft
        follows_a_name = any(name.last == place for name in draft.names)
        is_a_subject = bool(draft.hops) and draft.hops[-1].step.inverse
        return follows_a_name and is_a_subject and self._clues.loudness(place) < _MEANS_ANOTHER

    def _is_claimed_of_the_values(self, omission: Omission) -> bool:
        """ "Which board members are LAWYERS?" does not ask for all of them."""
        question, place = self._question, omission.place
        verb = place - 1 - (question.word(place - 1) in ARTICLES)
        is_last = place == len(question.tokens) - 1
        return (
            is_last
            and omission.cost >= _SLIGHT
            and question.word(verb) in FORMS_OF_BE
            and any(word is not None and self._clues.is_spelt(word, edge.relation) for edge, word in self._worded)
        )

    def _beyond_a_noun(self) -> Iterator[int]:
        """ "The CEO of Acme" is a whole answer only to "who is…". Any other verb asks more about that person."""
        question, draft, roles = self._question, self._draft, self._roles
        hops = [word for edge, word in self._worded if edge.job in (Job.HOP, Job.RETURN)]
        if not hops or (noun := hops[-1]) is None or draft.give or not draft.names:
            return
        name = draft.names[0]
        is_a_link = roles[noun] is Role.LINK and (noun < name.first or question.word(noun - 1) == "'s")
        opening = [question.word(index) for index in range(max(noun, name.first))]
        last = len(question.tokens) - 1
        # "Where does the genre of X come from?": the hop is only the subject of the verb that asks.
        is_the_subject = roles[noun] is not Role.LABEL and noun < name.first < name.last <= last
        if is_the_subject and any(word in FORMS_OF_DO and then == "the" for word, then in pairwise(opening[:noun])):
            yield from (place for place in range(name.last, last + 1) if self._is_the_main_verb(place))
        is_in_a_clause = "the" in opening and not _RELATIVES.isdisjoint(opening[opening.index("the") :])
        if not (is_a_link or is_in_a_clause or (noun > 0 and roles[noun - 1] is Role.KIND)):
            return
        for omission in self._scored.omissions:
            is_a_kind = omission.role is Role.HEAD and is_a_sort(question.word(omission.place))
            if omission.role in (Role.OTHER, Role.HEAD, Role.ASKED) and omission.cost > _SLIGHT / 2 and not is_a_kind:
                yield omission.place
        if is_a_link and not any(word is not None and roles[word] is Role.HEAD for word in hops):
            is_stranded = (
                question.word(last) in PREPOSITIONS - {"of"} and last >= name.last and last not in draft.claimed
            )
            if (
                (is_stranded and _RELATIVES.isdisjoint(opening[noun:]))
                or question.word(0) == "how"
                or not FORMS_OF_DO.isdisjoint(opening[:noun])
            ):
                yield last if last >= name.last else 0

    def _is_the_main_verb(self, place: int) -> bool:
        is_free = place not in self._draft.claimed and place not in self._scored.words
        return is_free and self._roles[place] is Role.OTHER and all(edge.job is Job.HOP for edge in self._draft.edges)

    def _is_on_the_subject(self, place: int) -> bool:
        """In a ledger of clubs and positions, every player is a FOOTBALL player."""
        return not self._clues.names_a_relation(place) and any(
            self._clues.gain(place, edge.relation) >= FAINT for edge in self._draft.edges
        )

    def _links_too_many(self) -> list[int]:
        """ "The secretary of the CEO of Acme" takes two hops, however alike the two words are."""
        question, draft = self._question, self._draft
        links = [
            place
            for place, role in enumerate(self._roles)
            if role in (Role.LINK, Role.ASKED) and place not in draft.claimed and not is_idle(question.word(place))
        ]
        unspelt = [
            place for place in links if not any(self._clues.is_spelt(place, edge.relation) for edge in draft.edges)
        ]
        return unspelt if len(links) > max(len(draft.edges), 1) else []

    def _fits_the_period(self) -> bool:
        return self._draft.is_one_hop and self._draft.edges[0].fits_its_period

    def _has_its_own_word(self, edge: Edge) -> bool:
        word = next(word for other, word in self._worded if other is edge)
        return (
            word is not None
            and self._roles[word] is not Role.HEAD
            and (self._gain(edge, word) >= CLEAR or self._roles[word] is Role.LINK)
        )

    def _needs_a_word(self, edge: Edge) -> bool:
        return edge.unworded is None and edge.job is not Job.CONDITION

    def _gain(self, edge: Edge, word: int | None) -> float:
        return 0.0 if word is None else self._clues.gain(word, edge.relation)
