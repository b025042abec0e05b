"""The names, dates, figures and cues in a question. Needs no model and no encoder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ripplewire.answering.naming import Directory, Name, link_names
from ripplewire.language.cues import BINDING, Cue, Said, find_cues
from ripplewire.language.dates import DateWords, find_dates
from ripplewire.language.mentions import Mention, quotations, spans, stored_mentions
from ripplewire.language.numerals import FigureWords, find_figures
from ripplewire.language.roles import Role, looks_like_a_verb, roles_of
from ripplewire.language.wording import AUXILIARIES, QUALIFIERS, QUESTION_WORDS, Token, tokenize
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.errors import AmbiguousName

_COURTESY = re.compile(
    r"(?i)^\s*(?:please,? )?(?:(?:can|could|would|will) you (?:please )?"
    r"(?:tell me|show me|say|name|list|find|identify|check|give me)"
    r"|do (?:you|we) know|i(?: would|'d) like to know|i (?:want|need) to know|i wonder|is it true(?= that))"
    r"(?P<whether> if| whether| that)?\b[ ,:]*"
)
_PLACINGS = ("over", "under", "above", "below")  # These compare only before a figure.
_DONE_TO_ANOTHER = ("appoint", "elect", "hire", "add", "promot", "fire", "sack", "oust", "dismiss", "remov", "drop")
_CONTRACTED_IS = re.compile(r"(?i)^(who|what|where|when)(?:['’]s|s(?= the))\b")


@dataclass(frozen=True)
class Question:
    text: str  # without its courtesies, and without ids given to tell namesakes apart
    tokens: list[Token]
    stored: list[Mention]  # the names that are written just as the ledger has them
    names: list[Name] = field(default_factory=list)
    dates: list[DateWords] = field(default_factory=list)
    figures: list[FigureWords] = field(default_factory=list)
    is_yes_or_no: bool = False
    chosen_ids: dict[str, str] = field(default_factory=dict)

    def indexes(self, words: DateWords | FigureWords) -> list[int]:
        return _between(self.tokens, words.start, words.end)

    def words_at(self, indexes: Sequence[int]) -> str:
        return self.text[self.tokens[indexes[0]].start : self.tokens[indexes[-1]].end]

    def phrases(self, indexes: Sequence[int]) -> list[str]:
        """Neighbouring tokens make one phrase."""
        runs: list[list[int]] = []
        for index in indexes:
            if runs and runs[-1][-1] == index - 1:
                runs[-1].append(index)
            else:
                runs.append([index])
        return list(map(self.words_at, runs))

    def word(self, index: int) -> str:
        return self.tokens[index].word if 0 <= index < len(self.tokens) else ""

    def said(self, *cues: Cue) -> list[Said]:
        return [said for said in self.cues if said.cue in cues]

    @cached_property
    def cues(self) -> list[Said]:
        taken = {index for name in self.names if name.sure for index in name.indexes}
        taken.update(index for date in self.dates for index in self.indexes(date))
        return list(filter(self._is_meant, find_cues(self.tokens, taken)))

    @cached_property
    def binding(self) -> set[int]:
        """The tokens that no right reading can leave out, names aside."""
        opening = [said for said in self.said(Cue.WHEN, Cue.SOURCES) if said.first < 3]
        joining = [said for said in self.said(Cue.MEANWHILE) if said.last < len(self.tokens)]
        changing = [said for said in self.said(Cue.BEGAN) if any(date.lead != "between" for date in self.dates)]
        places = {index for said in (*self.said(*BINDING), *opening, *joining, *changing) for index in said.indexes}
        places.update(index for date in self.dates for index in self.indexes(date))
        places.update(index for figure in self.figures for index in self.indexes(figure))
        return places.union(index for index, token in enumerate(self.tokens) if token.word in QUALIFIERS)

    def _is_meant(self, said: Said) -> bool:
        word = self.word(said.first)
        if said.cue in (Cue.MORE, Cue.LESS) and word in _PLACINGS:
            return any(self.indexes(figure)[0] == said.last for figure in self.figures)
        if said.cue is Cue.MEANWHILE and word == "under":
            return self.word(said.last) in ("which", "whom") or any(name.first == said.last for name in self.names)
        if said.cue in (Cue.FIRST, Cue.LAST, Cue.PREVIOUS, Cue.EARLIER, Cue.LATER) and word in ("first", "last", "old"):
            return self.word(said.last) not in ("name", "names") and self.word(said.first - 1) not in ("how", "years")
        # "Who appointed the CEO?" does not ask who began to be the CEO.
        is_active = self.word(said.first - 1) == "who" and word.startswith(_DONE_TO_ANOTHER)
        return not (is_active and said.cue in (Cue.BEGAN, Cue.ENDED))

    def roles(self, used: Sequence[Name]) -> list[Role]:
        """Each token's part in the sentence, if these are the names that it is about."""
        named = frozenset(index for name in used for index in name.indexes)
        if named not in self._roles:
            dated = {index for date in self.dates for index in self.indexes(date)}
            self._roles[named] = roles_of(self.text, self.tokens, named, dated)
        return self._roles[named]

    @cached_property
    def _roles(self) -> dict[frozenset[int], list[Role]]:
        return {}


def read_question(asked: str, snapshot: Snapshot, directory: Directory) -> Question:
    text = _CONTRACTED_IS.sub(r"\1 is", " ".join(asked.split()))
    courtesy = _COURTESY.match(text)
    text, chosen_ids = _without_ids(text[courtesy.end() :] if courtesy else text, snapshot)
    tokens, stored = _names_in(text, snapshot)
    dates = _dates(text, tokens, stored, snapshot)
    dated = {index for date in dates for index in _between(tokens, date.start, date.end)}
    names = link_names(text, snapshot, directory, dated)
    names, dates = _with_years_in_names(text, tokens, names, dates)
    dated = {index for date in dates for index in _between(tokens, date.start, date.end)}
    taken = dated.union(*(name.indexes for name in names if name.sure))
    figures = [figure for figure in find_figures(text) if taken.isdisjoint(_between(tokens, figure.start, figure.end))]
    opening = [token.word for index, token in enumerate(tokens) if index not in dated][:2]
    is_direct = bool(opening) and opening[0] in AUXILIARIES and not QUESTION_WORDS.intersection(opening)
    is_named = any(name.first == 0 and name.sure for name in names)  # "Will Smith is married to whom?"
    is_yes_or_no = bool(courtesy and courtesy["whether"]) or (
        is_direct and not is_named and not _offers_a_choice(tokens, taken)
    )
    return Question(text, tokens, stored, names, dates, figures, is_yes_or_no, chosen_ids)


def with_the_clock_for_its_date(question: Question, snapshot: Snapshot, directory: Directory) -> Question:
    """`at` wins over a single date in the words, but a range or a bound ("since 2019") still says something more."""
    is_one_date = len(question.dates) == 1 and question.dates[0].lead in ("in", "on", "as of", "as at", "at", "during")
    is_a_value = is_one_date and looks_like_a_verb(question.word(question.indexes(question.dates[0])[0] - 1))
    return without_dates(question, snapshot, directory) if is_one_date and not is_a_value else question


def without_dates(question: Question, snapshot: Snapshot, directory: Directory) -> Question:
    text = question.text
    for date in reversed(question.dates):
        text = text[: date.start].rstrip() + text[date.end :]
    undated = read_question(text.lstrip(" ,"), snapshot, directory) if question.dates else question
    return replace(undated, chosen_ids=question.chosen_ids, is_yes_or_no=question.is_yes_or_no)


def _with_years_in_names(
    text: str, tokens: Sequence[Token], names: list[Name], dates: list[DateWords]
) -> tuple[list[Name], list[DateWords]]:
    """A bare year beside a name that the ledger lacks is part of it: "the 2010 World Cup", "Euro 1976"."""
    names, others = list(names), []
    for date in dates:
        year = _between(tokens, date.start, date.end)[0]
        is_bare = text[date.start : date.end].isdigit()
        beside = (name for name in names if not name.is_known and year in (name.first - 1, name.last))
        if is_bare and (name := next(beside, None)):
            first, last = min(year, name.first), max(year + 1, name.last)
            names[names.index(name)] = Name(text[tokens[first].start : tokens[last - 1].end], first, last)
        else:
            others.append(date)
    return names, others


def _offers_a_choice(tokens: Sequence[Token], taken: set[int]) -> bool:
    return any(token.word == "or" and index not in taken for index, token in enumerate(tokens))


def _between(tokens: Sequence[Token], start: int, end: int) -> list[int]:
    return [index for index, token in enumerate(tokens) if token.start < end and start < token.end]


def _dates(text: str, tokens: list[Token], stored: list[Mention], snapshot: Snapshot) -> list[DateWords]:
    places = [(tokens[mention.first].start, tokens[mention.last - 1].end) for mention in stored]
    quoted = [range(title.first, title.last) for title in quotations(text, tokens)]
    is_of_a_change = any(said.cue in (Cue.CHANGES, Cue.BEGAN, Cue.ENDED) for said in find_cues(tokens))

    def is_a_date(date: DateWords) -> bool:
        if any(
            start < date.end and date.start < end and (start < date.start or end > date.end) for start, end in places
        ):
            return False  # part of a name
        if any(_between(tokens, date.start, date.end)[0] in title for title in quoted):
            return False
        if text[date.start : date.end].lower().endswith("today"):
            return is_of_a_change  # otherwise it means now
        return bool(date.lead) or not re.search(r"(?i)\b(than|over|under|above|below|least|most) $", text[: date.start])

    return list(filter(is_a_date, find_dates(text, snapshot.at.astimezone(snapshot.zone).date())))


def _without_ids(text: str, snapshot: Snapshot) -> tuple[str, dict[str, str]]:
    chosen_ids = {}
    for mention in _names_in(text, snapshot)[1] if snapshot.log.features.pairings else ():
        for entity_id in _namesakes(mention.text, snapshot):
            given = re.compile(rf" ?[(\[]?(?:(?:with )?id:? )?(?<![\w-]){re.escape(entity_id)}(?![\w-])[)\]]?")
            if entity_id.casefold() not in mention.text.casefold() and given.search(text):
                chosen_ids[mention.text] = entity_id
                text = given.sub("", text)
    return text, chosen_ids


def _names_in(text: str, snapshot: Snapshot) -> tuple[list[Token], list[Mention]]:
    tokens = tokenize(text)
    found = spans(text, tokens)
    return tokens, stored_mentions(found, snapshot.known_names(found))


def _namesakes(name: str, snapshot: Snapshot) -> list[str]:
    try:
        snapshot.entity(name)
    except AmbiguousName as ambiguity:
        return [candidate["subject_id"] for candidate in ambiguity.candidates]
    return []
