"""What comes of reading a report."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ripplewire_producers.reports import NewName

# Each doubt scales the judge's score by this. One is enough to keep a proposal below the default bar of trust.
DOUBT = 0.85


class Finding(NamedTuple):
    """An event to propose, with the sentence that it comes from."""

    op: str
    subject: str
    relation: str
    object: str
    valid_from: str | None
    text: str
    confidence: float | None  # None if no judge has weighed it
    caution: str | None = None
    new_names: tuple[NewName, ...] = ()
    subject_id: str | None = None  # only where the name alone fits several entities


def doubted(finding: Finding, doubt: str) -> Finding:
    caution = f"{finding.caution}; {doubt}" if finding.caution else doubt
    return finding._replace(caution=caution, confidence=finding.confidence and round(finding.confidence * DOUBT, 3))


@dataclass
class Extraction:
    findings: list[Finding] = field(default_factory=list)
    # Each sentence that gave nothing, and why.
    skipped: list[tuple[str, str]] = field(default_factory=list)
