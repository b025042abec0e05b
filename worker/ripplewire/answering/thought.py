"""The default strategy's thought. Code writes it from the hops, so it cannot say what the hops do not."""

from collections.abc import Sequence

from ripplewire.language.direction import sentence
from ripplewire.language.wording import spoken
from ripplewire_producers.replies import Hop

_MOST_FACTS_TOLD = 12


def recount(question: str, hops: Sequence[Hop], notes: Sequence[str], is_dated: bool) -> str:
    """A query's thought: the query in words, the facts that it cites, and what else the reader should know."""
    facts = [_dated(hop) if is_dated or hop.valid_to else state(hop) for hop in hops[:_MOST_FACTS_TOLD]]
    if untold := hops[_MOST_FACTS_TOLD:]:
        disputed = sum(bool(hop.disputed_by) for hop in untold)
        facts.append(f"The hops have {len(untold):,} more" + (f", {disputed:,} of them disputed." if disputed else "."))
    return " ".join(" ".join([question, *facts, *notes]).split())


def _dated(hop: Hop) -> str:
    until = f" to {hop.valid_to}" if hop.valid_to else ""
    return f"From {hop.valid_from}{until}: {state(hop)}"


def state(hop: Hop) -> str:
    if hop.object is None:
        return f'"{spoken(hop.relation)}" of {hop.subject} is vacant.'
    said = sentence(hop.subject, hop.relation, hop.object)
    if hop.origin == "model":
        return f"From the model's memory: {said}"
    disputes = "".join(f" This is disputed: {claim.source} says {claim.object}." for claim in hop.disputed_by)
    return said + disputes
