"""Choosing among the facts of a subject that a query names. In the query's vector, a rare name drowns out the rest."""

from ripplewire.index.base import Encoder
from ripplewire.index.keywords import Hits, tied_with_the_best, without_the_name
from ripplewire.ledger.snapshot import Snapshot


def by_what_is_asked(query: str, hits: Hits, snapshot: Snapshot, encoder: Encoder) -> Hits:
    """The best hit and its subject's others trade places. Each place keeps its score."""
    place_of = {hits[place][0]["position"]: place for place in tied_with_the_best(query, hits)}
    events = {place_of[event.position]: event for event in snapshot.log.at_positions(place_of)}
    name_of = snapshot.identities.name_of
    subjects = {place: name_of(event.subject, event.subject_id) for place, event in events.items()}
    places = sorted(place for place, subject in subjects.items() if subject == subjects.get(0))
    if len(places) < 2 or not (asked := without_the_name(query, subjects[0])):
        return hits
    said = (f"{event.relation} {name_of(event.object, event.object_id)}" for event in map(events.__getitem__, places))
    vectors = encoder.encode([asked, *said])
    nearness = dict(zip(places, vectors[1:] @ vectors[0], strict=True))
    taken_by = dict(zip(places, sorted(places, key=lambda place: -nearness[place]), strict=True))
    return [(hits[taken_by.get(place, place)][0], score) for place, (_, score) in enumerate(hits)]
