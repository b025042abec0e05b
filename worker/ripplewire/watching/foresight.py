"""Which watched answers a proposed event would change."""

import json

from sqlalchemy import and_, or_, select

from ripplewire.ledger import refs
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.topics import entities_named
from ripplewire.watching.dependencies import ANY
from ripplewire.watching.tables import dependencies, watches
from ripplewire_producers.replies import Answer
from ripplewire_producers.reports import Proposal, WatchedAnswer

MOST_SHOWN = 20
_MOST_EXAMINED = 500


def watched_answers(proposal: Proposal, snapshot: Snapshot) -> list[WatchedAnswer]:
    """Those that rest on the proposal's key, or have a gap that it may fill. No model is asked."""
    changes_nothing = proposal.already_holds or (proposal.op == "end" and not proposal.supersedes)
    if changes_nothing:
        return []
    relations = snapshot.identities.same_relations(refs.relation_key(proposal.relation))
    subjects = _refs(snapshot, proposal.subject, proposal.subject_id)
    is_touched = or_(
        and_(dependencies.c.side == "subject", dependencies.c.ref.in_([*subjects, ANY])),
        and_(dependencies.c.side == "object", dependencies.c.ref.in_(_refs(snapshot, proposal.object, None))),
    )
    touched = select(dependencies.c.watch_id).where(
        dependencies.c.namespace == snapshot.namespace, dependencies.c.relation_key.in_([*relations, ANY]), is_touched
    )
    query = select(watches).where(watches.c.id.in_(touched), watches.c.answer.is_not(None))
    found, both_ways = [], relations | snapshot.rules.inverse_keys(relations)
    for watch in snapshot.log.rows(query.order_by(watches.c.id).limit(_MOST_EXAMINED)):
        answer, request = Answer.model_validate_json(watch.answer), json.loads(watch.request)
        if _uses(answer, both_ways) and _is_reached(proposal, request.get("at"), snapshot):
            found.append(WatchedAnswer(id=watch.id, question=request["question"], answer=answer.answer))
    return found[:MOST_SHOWN]


def _refs(snapshot: Snapshot, name: str, entity_id: str | None) -> list[str]:
    return [ref for entity in entities_named(snapshot, name, entity_id) for ref in entity.refs]


def _uses(answer: Answer, relations: frozenset[str]) -> bool:
    """A watch also depends on keys that its planning only looked at. An edit of those leaves a whole chain alone."""
    is_whole = answer.status == "answered" and answer.hops and all(hop.origin == "ledger" for hop in answer.hops)
    return not is_whole or any(refs.relation_key(hop.relation) in relations for hop in answer.hops)


def _is_reached(proposal: Proposal, asked_about: str | None, snapshot: Snapshot) -> bool:
    if asked_about is None:
        return proposal.scheduled or not proposal.not_current
    return snapshot.moved_to(proposal.valid_from or proposal.time).at_micros <= snapshot.moved_to(asked_about).at_micros
