"""Turning a model's free-text answer into hops. Only facts that code read from the ledger can be cited."""

from collections.abc import Sequence

from ripplewire.answering.chains.graph import far_end
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.outcome import KeyRead
from ripplewire.answering.prompts import UNKNOWN
from ripplewire.language.wording import plain
from ripplewire_producers.replies import Answer, Hop, MissingHop


def holds_name(text: str, name: str) -> bool:
    return bool(plain(name)) and f" {plain(name)} " in f" {plain(text)} "


def ground(inquiry: Inquiry, shown: Sequence[Hop], thought: str | None, value: str) -> Answer:
    """Cites the facts that lead from the question to the answer. Where none do, the last hop is the model's."""
    missing = MissingHop(subject=inquiry.asked, relation="answer")
    if value == UNKNOWN:
        return Answer(
            status="unknown", thought=thought, hops=list(shown), missing=missing, reason="the model does not know"
        )
    if path := _path(inquiry.asked, shown, value):
        return Answer(status="answered", thought=thought, hops=path, answers=[far_end(path[-1])[0]])
    if inquiry.strict:
        reason = "no stored facts lead to the model's answer, and strict forbids the model's memory"
        return Answer(status="unknown", hops=list(shown), missing=missing, reason=reason)
    return Answer(status="answered", thought=thought, hops=[*shown, guessed(inquiry, value)], answers=[value])


def guessed(inquiry: Inquiry, value: str) -> Hop:
    return Hop(subject=inquiry.asked, relation="answer", object=value, origin="model")


def reads_near(inquiry: Inquiry, shown: Sequence[Hop]) -> list[KeyRead]:
    """Retrieval by meaning looks at no key in particular, so any fact about these entities could change the answer."""
    named = [KeyRead(mention.text, None, None) for mention in inquiry.question.stored]
    cited = [KeyRead(hop.subject, hop.subject_id, hop.relation) for hop in shown]
    return [*named, *cited, *(KeyRead(hop.object, hop.object_id, None) for hop in shown if hop.object)]


def _path(question: str, hops: Sequence[Hop], value: str) -> list[Hop] | None:
    paths = [[hop] for hop in hops if holds_name(question, hop.subject)]
    for path in paths:  # grows as it goes: breadth first
        end = plain(path[-1].object or "")
        if end and end == plain(value):
            return path
        reached = {id(known[-1]) for known in paths}
        paths += [[*path, hop] for hop in hops if id(hop) not in reached and plain(hop.subject) == end]
    return None
