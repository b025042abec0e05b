"""Follow-ups that move along the fact just given: "and before him?", "since when?", "and now?"."""
# ruff: noqa: SIM905  (word lists read best as text)

from ripplewire.answering.conversation.referents import referents_for
from ripplewire.answering.conversation.turns import Desk, Turn, not_followed, taken_to_mean
from ripplewire.answering.conversation.words import other_words, pronouns_in
from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.querying.words import in_words
from ripplewire.answering.reading import Question, without_dates
from ripplewire.language.cues import Cue
from ripplewire.language.wording import FORMS_OF_DO, label_words, spoken, stem
from ripplewire_producers.queries import Give, Kind, Pattern, Period, Query, Time, is_variable, literal
from ripplewire_producers.replies import Hop

_IDLE = frozenset(map(stem, "come came held hold job role post position office serve served guy one just".split()))
_EARLIER = {Cue.BEFORE, Cue.PREVIOUS, Cue.EARLIER, Cue.FORMER}
_LAST = {Cue.LAST, Cue.PREVIOUS, Cue.LATER}  # all that the word "last" can mean
_LATER = {Cue.AFTER, Cue.NEXT, Cue.LATER, Cue.BEGAN}
_FIRST = {Cue.FIRST, Cue.EARLIER}
# What is asked of one tenure: the cue that must be there, and those that may.
_OF_A_TENURE: list[tuple[Kind, Cue, set[Cue]]] = [
    ("began", Cue.WHEN, {Cue.BEGAN, Cue.CHANGES, Cue.MEANWHILE, Cue.AFTER}),
    ("ended", Cue.WHEN, {Cue.ENDED, Cue.MEANWHILE}),
    ("duration", Cue.DURATION, {Cue.COUNT, Cue.NOW}),
    ("sources", Cue.SOURCES, set()),
]
_TENURE_QUESTIONS = {
    "began": "When did this begin?",
    "ended": "When did this end?",
    "duration": "For how long did this hold?",
    "sources": "Who reported this?",
}


def step(question: Question, previous: Turn, desk: Desk) -> Turn | None:
    """None if the message says anything else."""
    cues = {said.cue for said in question.cues}
    if not (cues and previous.answer and previous.answer.query) or question.dates:
        return None
    query, hops = previous.answer.query, previous.answer.hops
    if _says_more(question, *(hop.relation for hop in hops[:1] + hops[-1:])):
        return None
    if cues == {Cue.NOW} and previous.claim and question.word(0) in ("who", "what"):
        holder = previous.claim.model_copy(update={"object": "?x", "object_id": None, "time": Time()})
        present = Query(match=(holder,), give="?x")
        return _run(present, in_words(_without_ids(present)), desk)
    if cues == {Cue.NOW} and query.match and query.wanted.kind in ("values", "count", "verdict"):
        if question.is_yes_or_no and query.wanted.kind != "verdict":
            return _whether_still_the_holder(question, previous, desk)
        undated = without_dates(desk.read(previous.question), desk.snapshot, desk.directory).text
        return _run(_in_the_present(query), undated, desk)
    if cues == {Cue.COUNT} and query.wanted.kind == "values":
        return _run(query.model_copy(update={"give": Give(kind="count", of=query.wanted.of)}), previous.question, desk)
    for kind, needed, allowed in _OF_A_TENURE:
        if needed in cues and cues <= {needed, *allowed}:
            return _about_the_tenure(kind, question, previous, desk)
    if cues == _LAST and (emptied := _before_a_vacancy(previous)):
        return _run(emptied, previous.question, desk)
    is_an_order = (cues <= _EARLIER or cues <= _FIRST or cues <= _LATER) and cues != {Cue.BEGAN}
    return _along_the_line(cues, question, previous, desk) if is_an_order else None


def _says_more(question: Question, *relations: str) -> bool:
    known = _IDLE | {stem(word) for relation in relations for word in label_words(relation)}
    cued = {index for said in question.cues for index in said.indexes}
    return any(index not in cued and stem(question.word(index)) not in known for index in other_words(question, []))


def _whether_still_the_holder(question: Question, previous: Turn, desk: Desk) -> Turn | None:
    """A verdict on the person, as in "is he still CEO?", and not the name of the present holder."""
    turn, hop = _holding(_person(question, previous, desk), previous)
    if not hop or _says_more(question, hop.relation):
        return None
    return _run(Query(match=(_pattern(hop, Time()),), give=Give(kind="verdict")), turn.question, desk)


def _along_the_line(cues: set[Cue], question: Question, previous: Turn, desk: Desk) -> Turn | None:
    words = {token.word for token in question.tokens}
    # "Whom did he succeed?" runs the other way, and "where" may ask for something else: the planner reads those.
    if words & {"he", "she", "they", *FORMS_OF_DO} or ("where" in words and "where" not in previous.question.lower()):
        return None
    person = _person(question, previous, desk)
    turn, hop = _holding(person, previous) if words & {"him", "his", "her"} else (previous, previous.focus)
    if not hop:
        if Cue.FIRST not in cues and cues <= _EARLIER and (query := _before_a_vacancy(previous)):
            return _run(query, previous.question, desk)
        return not_followed(question.text, "the last answer was not one holder of one relation; ask in full")
    runs_along_the_object = hop.inverse and not person
    holder = literal(hop.subject if runs_along_the_object else hop.object or "")
    blank = {"subject": "?x", "subject_id": None} if runs_along_the_object else {"object": "?x", "object_id": None}

    def query_of(time: Time) -> Query:
        return Query(match=(_pattern(hop, time).model_copy(update=blank),), give="?x")

    if Cue.FIRST in cues:
        return _run(query_of(Time(order="first")), turn.question, desk)
    is_earlier = cues <= _EARLIER
    beside_any = query_of(Time(before=holder) if is_earlier else Time(after=holder))
    if not (start := _start_of_the_tenure_meant(hop, turn, desk)):
        return _run(beside_any, turn.question, desk)
    if is_earlier:
        beside_this = Time(before=holder, began=Period(before=start), order="last")
    else:
        beside_this = Time(after=holder, began=Period(since=start), order="first")
    meaning = f"{in_words(_without_ids(beside_any))} (the tenure that began {start})"
    return _run(query_of(beside_this), turn.question, desk, meaning)


def _about_the_tenure(kind: Kind, question: Question, previous: Turn, desk: Desk) -> Turn | None:
    hop, has_a_person = previous.focus, any(one.gender in ("he", "she") for one in pronouns_in(question))
    if has_a_person:
        person = _person(question, previous, desk)
        held = _holding(person, previous)[1]
        own = hop if hop and hop.subject == person else None
        if previous.claim and previous.claim.object == person:
            hop = None
        elif bool(held) == bool(own):
            return None  # It could be either fact, or neither: only the words can tell.
        else:
            hop = held or own
    if hop:
        start = _start_of_the_tenure_meant(hop, previous, desk)
        pattern = _pattern(hop, Time(during=Period(since=start, until=start)) if start else Time(ever=True))
    elif claim := previous.claim:
        pattern = claim.model_copy(update={"time": Time(ever=True)})
    else:
        return not_followed(question.text, "the last answer did not rest on one fact; ask in full")
    query = Query(match=(pattern,), give=Give(kind=kind, pattern=0))
    fact = f"{pattern.subject}, {spoken(pattern.relation)}: {pattern.object}"
    return _run(query, previous.question, desk, meaning=f"{_TENURE_QUESTIONS[kind]} ({fact})")


def _start_of_the_tenure_meant(hop: Hop, turn: Turn, desk: Desk) -> str | None:
    """None unless the holder has had several tenures, and the turn was about one of them."""
    every = Query(match=(_pattern(hop, Time(ever=True)),), give=Give(kind="began", pattern=0))
    starts = run_query(desk.snapshot, every).answer.answers
    cited = turn.answer.hops if turn.answer else []
    days = [one.valid_from or "" for one in cited if _pattern(one, Time()) == _pattern(hop, Time())]
    meant = {max((start for start in starts if start <= day), default=None) for day in days}
    return meant.pop() if len(starts) > 1 and len(meant) == 1 else None


def _person(question: Question, previous: Turn, desk: Desk) -> str | None:
    for pronoun in pronouns_in(question):
        if pronoun.gender in ("he", "she"):
            people = [person.name for person in referents_for(pronoun.gender, previous, desk)]
            if previous.focus and previous.focus.object in people:
                return previous.focus.object
            return people[0] if len(people) == 1 else None
    return None


def _holding(person: str | None, previous: Turn) -> tuple[Turn, Hop | None]:
    """The latest fact that had the person as its value."""
    for turn in previous.and_earlier() if person else ():
        for hop in turn.answer.hops if turn.answer else ():
            if hop.object == person and hop.origin == "ledger":
                return turn, hop
    return previous, None


def _before_a_vacancy(previous: Turn) -> Query | None:
    answer = previous.answer
    if answer and answer.status == "vacant" and answer.query and [one.time for one in answer.query.match] == [Time()]:
        pattern = answer.query.match[0].model_copy(update={"time": Time(order="previous")})
        return answer.query.model_copy(update={"match": (pattern,)})
    return None


def _in_the_present(query: Query) -> Query:
    """Beside others, a pattern with a named value only says which thing is meant, and keeps its time."""
    patterns = tuple(
        one.model_copy(update={"time": Time()}) if is_variable(one.object) or len(query.match) == 1 else one
        for one in query.match
    )
    return query.model_copy(update={"match": patterns})


def _pattern(hop: Hop, time: Time) -> Pattern:
    subject, relation, value = map(literal, (hop.subject, hop.relation, hop.object or ""))
    return Pattern(
        subject=subject, subject_id=hop.subject_id, relation=relation, object=value, object_id=hop.object_id, time=time
    )


def _run(query: Query, question: str, desk: Desk, meaning: str | None = None) -> Turn:
    outcome = taken_to_mean(run_query(desk.snapshot, query), meaning or in_words(_without_ids(query)))
    return Turn(question, outcome, is_a_step=True)


def _without_ids(query: Query) -> Query:
    patterns = tuple(one.model_copy(update={"subject_id": None, "object_id": None}) for one in query.match)
    return query.model_copy(update={"match": patterns})
