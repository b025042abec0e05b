"""Saying plainly when a finding would make a new entity or relation, and which stored ones are near it."""

from typing import Literal

from ripplewire.answering.directory import Directory
from ripplewire.extraction.findings import Finding, doubted
from ripplewire.extraction.holdings import Holdings
from ripplewire.extraction.relations import Relations
from ripplewire.language.figures import quantity
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.reports import NewName

_MOST_NEAR = 3
_NEAR_RELATION = 0.35


def new_entity(
    field: Literal["subject", "object"], name: str, snapshot: Snapshot, directory: Directory
) -> NewName | None:
    if quantity(name) or snapshot.known_names([name]):
        return None
    with directory.names(snapshot) as index:
        near = index.near(name, _MOST_NEAR)
    return NewName(field=field, name=name, near=list(snapshot.known_names(near).values()))


class Novelty:
    def __init__(self, holdings: Holdings, relations: Relations, directory: Directory) -> None:
        self._snapshot = holdings.snapshot
        self._relations = relations
        self._directory = directory

    def noted(self, finding: Finding) -> Finding:
        subject = new_entity("subject", finding.subject, self._snapshot, self._directory)
        value = new_entity("object", finding.object, self._snapshot, self._directory)
        relation = self._relation(finding.relation)
        if relation:
            finding = doubted(finding, "the ledger has no such relation yet")
        if subject and subject.near:
            finding = doubted(finding, f"its subject is new, but may be {subject.near[0]}")
        return finding._replace(new_names=tuple(filter(None, (subject, relation, value))))

    def _relation(self, name: str) -> NewName | None:
        if self._relations.named(name):
            return None
        near = [other for other, likeness in self._relations.likeness(name).items() if likeness >= _NEAR_RELATION]
        return NewName(field="relation", name=name, near=near[:_MOST_NEAR])
