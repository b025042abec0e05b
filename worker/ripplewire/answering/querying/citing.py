"""Tenures and vacancies as an answer's hops."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo

from ripplewire.answering.querying.matching import Link, Match
from ripplewire.answering.querying.reader import Reader
from ripplewire.answering.querying.tenures import History, Thing
from ripplewire_producers.replies import Hop


def hops_of(matches: Sequence[Match], reader: Reader) -> list[Hop]:
    """In the order of the chain: every first hop, then every second."""
    chains = [list(match.links.values()) for match in matches]
    steps = range(max(map(len, chains), default=0))
    return cite_each((chain[step] for step in steps for chain in chains if step < len(chain)), reader)


def cite_each(links: Iterable[Link], reader: Reader) -> list[Hop]:
    once: dict[tuple[int, Thing], Link] = {}
    for link in links:
        once.setdefault((link.term.position, link.tenure.subject), link)
    return [_cite(link, reader) for link in once.values()]


def vacancy(history: History, before: int, zone: tzinfo, inverse: bool = False) -> Hop:
    """Cites the last event before that instant, which left the key with no value."""
    last = next(event for event in reversed(history.events) if event.valid_from < before)
    return Hop(
        subject=history.subject.name,
        subject_id=history.subject.id,
        relation=last.relation or "",
        object=None,
        origin="ledger",
        inverse=inverse,
        event_id=last.event_id,
        source=last.source,
        valid_from=(last.expiry or last.start).text(zone),
    )


def _cite(link: Link, reader: Reader) -> Hop:
    tenure, term, zone = link.tenure, link.term, reader.snapshot.zone
    return Hop(
        subject=tenure.subject.name,
        subject_id=tenure.subject.id,
        relation=term.relation or "",
        object=tenure.value.name,
        object_id=tenure.value.id,
        origin="ledger",
        inverse=link.inverse,
        event_id=term.event_id,
        source=term.source,
        valid_from=(tenure.start if link.is_whole else term.start).text(zone),
        valid_to=tenure.end.text(zone) if tenure.end else None,
        disputed_by=reader.disputes(tenure, term),
    )
