"""A turn of a conversation, and what it takes to answer one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from ripplewire.answering.directory import Directory
from ripplewire.answering.outcome import Outcome
from ripplewire.answering.reading import Question, read_question
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.tagging import Tag
from ripplewire_producers.queries import Pattern, is_variable
from ripplewire_producers.replies import Answer, Hop

NOT_FOLLOWED = "this message was not understood"
TAKEN_TO_MEAN = "Taken to mean"
_TURNS_RECALLED = 6


@dataclass(frozen=True)
class Desk:
    """The ledger as it was at one turn, and the means to ask it."""

    snapshot: Snapshot
    directory: Directory
    tags_of: Callable[[str], list[Tag]]  # the names in a sentence
    ask: Callable[[str], Outcome]  # as strictly as the user chose
    ask_strictly: Callable[[str], Outcome]

    def read(self, text: str) -> Question:
        return read_question(text, self.snapshot, self.directory)


@dataclass(frozen=True)
class Turn:
    # The question in words that needs no other turn. After "and before him?" it is still the one before.
    question: str
    outcome: Outcome | None = None  # None if the turn is the model's
    pronouns: Mapping[str, str] = field(default_factory=dict)  # whom "he" and "she" stood for
    choices: Mapping[str, str] = field(default_factory=dict)  # if the user was asked to choose: a question for each
    is_a_step: bool = False  # It moved along the fact of the turn before.
    before: Callable[[], "Turn | None"] = lambda: None  # A turn is worked out again only if a later one needs it.

    @property
    def answer(self) -> Answer | None:
        return self.outcome.answer if self.outcome else None

    @property
    def focus(self) -> Hop | None:
        """The one fact that the turn was about, if there is one."""
        answer = self.answer
        if not answer or not answer.query or answer.status != "answered" or len(answer.answers) != 1:
            return None
        if answer.query.wanted.kind == "verdict" and answer.answers == ["no"]:
            return None  # It cites what holds instead.
        if answer.query.wanted.kind == "values":
            hops = [hop for hop in answer.hops if answer.answer == (hop.subject if hop.inverse else hop.object)]
        else:
            hops = answer.hops if len(answer.query.match) == 1 else []
        is_one = len({(hop.subject, hop.relation, hop.object) for hop in hops}) == 1
        return hops[0] if is_one and hops[0].origin == "ledger" and hops[0].object else None

    @property
    def claim(self) -> Pattern | None:
        """The one fact that the turn asked about by name, whether or not it holds: "Is Acme still a member?"."""
        query = self.answer.query if self.answer else None
        if not query or len(query.match) != 1:
            return None
        claim = query.match[0]
        return None if claim.absent or any(map(is_variable, (claim.subject, claim.relation, claim.object))) else claim

    @property
    def has_several_answers(self) -> bool:
        """A count stands for the things that it counted."""
        answer = self.answer
        if not answer or not answer.query or not answer.query.match:
            return False
        return len(answer.answers) > 1 or (answer.query.wanted.kind == "count" and answer.answers != ["1"])

    def and_earlier(self) -> Iterator["Turn"]:
        turn: Turn | None = self
        for _ in range(_TURNS_RECALLED):
            if turn is None:
                return
            yield turn
            turn = turn.before()


def not_followed(message: str, why: str, choices: Mapping[str, str] | None = None) -> Turn:
    reason = f"{NOT_FOLLOWED}: {why}"
    return Turn(message, Outcome(Answer(status="unknown", reason=reason), []), choices=choices or {})


def taken_to_mean(outcome: Outcome, question: str) -> Outcome:
    """The user sees how a follow-up was read."""
    outcome.answer.notes = [f"{TAKEN_TO_MEAN}: {question}", *outcome.answer.notes]
    return outcome
