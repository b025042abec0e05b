"""An edit that a person or a program offers for review ready-made, so that no model need read it."""

from ripplewire.answering.directory import Directory
from ripplewire.extraction.filing import EDIT_FIELDS
from ripplewire.extraction.findings import Finding
from ripplewire.extraction.novelty import new_entity
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.events import parse_event
from ripplewire_producers.reports import NewName, ProposalRequest
from ripplewire_producers.sources.dates import iso_date


def finding_of(request: ProposalRequest, snapshot: Snapshot, directory: Directory) -> Finding:
    """Raises `InvalidInput` if it would make no event, and `AmbiguousName` if its subject fits several ids."""
    edit = request.model_dump(include={*EDIT_FIELDS, "subject_id", "text"})
    edit["valid_from"] = iso_date(request.valid_from, "valid_from") if request.valid_from else None
    parse_event(edit, snapshot.zone)
    snapshot.entity(request.subject, request.subject_id)
    new_names = (
        new_entity("subject", request.subject, snapshot, directory),
        None if snapshot.sample(request.relation, 1) else NewName(field="relation", name=request.relation, near=[]),
        new_entity("object", request.object, snapshot, directory),
    )
    return Finding(**edit, confidence=None, new_names=tuple(filter(None, new_names)))
