"""The default strategy's thought. Code writes it from the hops, so it cannot say what the hops do not."""

from collections.abc import Sequence

from ripplewire.answering.chains.graph import Walk
from ripplewire.language.direction import sentence
from ripplewire.language.wording import spoken
from ripplewire_producers.replies import Hop


def narrate(walk: Walk, notes: Sequence[str]) -> str:
    lines = list(notes)
    for entity, step, crossing in walk.legs:
        said = [state(hop) for hop in crossing.hops]
        if crossing.state == "missing":
            said = [f'No "{spoken(step.relation)}" is known for {entity.name}.']
        elif step.shift:
            said = [
                f"{'Later' if step.shift == 'after' else 'Earlier'}, from {hop.valid_from}: {state(hop)}"
                for hop in crossing.hops
            ]
        lines += said
    return " ".join(" ".join(lines).split())


def state(hop: Hop) -> str:
    if hop.object is None:
        return f'"{spoken(hop.relation)}" of {hop.subject} is vacant.'
    said = sentence(hop.subject, hop.relation, hop.object)
    if hop.origin == "model":
        return f"From the model's memory: {said}"
    disputes = "".join(f" This is disputed: {claim.source} says {claim.object}." for claim in hop.disputed_by)
    return said + disputes
