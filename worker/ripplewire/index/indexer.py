"""Keeps a vector store in step with the ledger, behind a watermark."""

import threading
import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, groupby

import structlog

from ripplewire.index.base import Encoder
from ripplewire.index.keywords import RARE, Hits, joined, words_of
from ripplewire.index.parking import Parking, parked_positions
from ripplewire.index.reordering import by_what_is_asked
from ripplewire.index.store import Payload, Point, PointId, Progress, Scope, VectorStore
from ripplewire.index.validity import likely_current, touched_versions
from ripplewire.ledger import refs
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.work.marks import Marks
from ripplewire_producers.moments import to_micros

log = structlog.get_logger()

# Raising this mark makes every indexer start again.
GENERATION = "index.generation"
BATCH = 512


class Indexer:
    """Also a `VectorSearch` over what it has indexed so far."""

    def __init__(self, ledger: Ledger, encoder: Encoder, store: VectorStore) -> None:
        self.ledger = ledger
        self.encoder = encoder
        self.store = store
        self._marks = Marks(ledger.database)
        self._parking = Parking(self._marks)
        self._writing = threading.Lock()
        self._has_encoder = False
        self._looked_up_to = 0

    def step(self) -> int:
        """Index the next batch of events, and return how many there were."""
        with self._writing:
            generation = self._marks.get(GENERATION)  # First, or events read before an erasure could outlive it.
            progress = self._usable_progress()
            run = self.ledger.after(progress.position if progress else 0, BATCH)
            if not run:
                return 0
            progress = progress or self._start_again(generation)
            self.load_encoder()  # A process that is stopped while it loads has not crashed on an event.
            with self._parking.attempt(run, progress.generation) as part:
                self._advance(progress, part)
            return len(part)

    def look_ahead(self) -> bool:
        """In a long backlog, embed the next facts that seem to hold. True if there may be more.

        The watermark stays. `step` comes to the same events later, settles their dates, and adds what was left out.
        """
        with self._writing:
            if not (progress := self._usable_progress()) or self.ledger.head() - progress.position <= BATCH:
                return False
            if not self._parking.may_look_ahead(progress.position, progress.generation):
                return False
            if not (run := self.ledger.after(max(progress.position, self._looked_up_to), BATCH)):
                return False
            self.load_encoder()
            with self._parking.looking_ahead(run[-1].position, progress.generation):
                for snapshot, versions in likely_current(self.ledger, run):
                    self._store({event.position: _guessed_point(snapshot, event, until) for event, until in versions})
                self.store.commit(progress)
            self._looked_up_to = run[-1].position
            return len(run) == BATCH

    def load_encoder(self) -> None:
        if not self._has_encoder:
            self.encoder.encode(["ready"])
            self._has_encoder = True

    def position(self) -> int:
        """The watermark: every event up to it is indexed."""
        progress = self._usable_progress()
        return progress.position if progress else 0

    def nearest_versions(
        self, query: str, namespace: str, at: datetime, known_up_to: int, limit: int, by_words: bool = False
    ) -> list[tuple[int, float]]:
        hits = self._nearest(query, Scope("version", namespace, to_micros(at), known_up_to), limit, by_words)
        return [(payload["position"], score) for payload, score in hits]

    def nearest_names(self, query: str, namespace: str, limit: int) -> list[tuple[str, float]]:
        return [(payload["name"], score) for payload, score in self._nearest(query, Scope("name", namespace), limit)]

    def _nearest(self, query: str, scope: Scope, limit: int, by_words: bool = False) -> Hits:
        if not (progress := self._usable_progress()):
            return []
        vector = self.encoder.encode([query])[0].tolist()
        hits = self.store.nearest(vector, scope, limit)
        if by_words and progress.has_words:
            hits = joined(query, hits, lambda word: self.store.nearest(vector, scope._replace(word=word), RARE))
            hits = by_what_is_asked(query, hits, self.ledger.snapshot(scope.namespace), self.encoder)
        return hits[:limit]

    def _usable_progress(self) -> Progress | None:
        """None if the store was built by another encoder, from another ledger, or before a rebuild was asked for."""
        progress = self.store.progress()
        if not progress or (progress.encoder, progress.generation) != (self.encoder.name, self._marks.get(GENERATION)):
            return None
        last_indexed = self.ledger.after(progress.position - 1, 1)
        return progress if last_indexed and last_indexed[0].recorded_at == progress.recorded_at else None

    def _start_again(self, generation: int) -> Progress:
        if old := self.store.progress():
            log.info("rebuilding the index", encoder=self.encoder.name, previous_encoder=old.encoder)
        self._looked_up_to = 0
        self.store.reset(self.encoder.encode(["dimensions"]).shape[1])
        return Progress(self.encoder.name, generation, has_words=True)

    def _advance(self, progress: Progress, run: Sequence[Recorded]) -> None:
        parked = set(parked_positions(self._marks, progress.generation))
        for batch in chain([run], self._restamped(progress.position, run[-1].position)):
            wanted = sorted((event for event in batch if event.position not in parked), key=_namespace)
            for namespace, events in groupby(wanted, key=_namespace):
                positions = (progress.position, run[-1].position)
                before, after = (self.ledger.snapshot(namespace, position=position) for position in positions)
                self._index(list(events), before, after, parked)
        self.store.commit(progress._replace(position=run[-1].position, recorded_at=run[-1].recorded_at))

    def _restamped(self, indexed: int, until: int) -> Iterator[list[Recorded]]:
        """Batches of the indexed events that a step of the clock, up to `until`, may have given other dates."""
        for step in self.ledger.clock.present().steps.all:
            if indexed < step.position <= until:
                for position in range(step.first_ahead - 1, indexed, BATCH):
                    yield self.ledger.after(position, min(BATCH, indexed - position))

    def _index(self, run: Sequence[Recorded], before: Snapshot, after: Snapshot, parked: set[int]) -> None:
        for versions in touched_versions(run, before, after):
            wanted = ((event, until) for event, until in versions if event.position not in parked)
            self._store({event.position: _version_point(after, event, until) for event, until in wanted})
        self._store(dict(_name_point(event.namespace, name) for event in run for name in _names(event)))

    def _store(self, wanted: dict[PointId, tuple[str, Payload]]) -> None:
        """Embed only the points that are missing, and rewrite only the payloads whose validity changed."""
        stored = self.store.payloads(list(wanted)) if wanted else {}
        missing = [point_id for point_id in wanted if point_id not in stored]
        vectors = self.encoder.encode([wanted[point_id][0] for point_id in missing]).tolist() if missing else []
        new = [Point(point_id, vector, wanted[point_id][1]) for point_id, vector in zip(missing, vectors, strict=True)]
        changed = {i: wanted[i][1] for i, payload in stored.items() if _validity(payload) != _validity(wanted[i][1])}
        self.store.write(new, changed)


def _validity(payload: Payload) -> tuple[object, object]:
    return payload.get("start"), payload.get("until")


def _namespace(event: Recorded) -> str:
    return event.namespace


def _version_point(snapshot: Snapshot, event: Recorded, until: int) -> tuple[str, Payload]:
    name_of = snapshot.identities.name_of
    subject, value = name_of(event.subject, event.subject_id), name_of(event.object, event.object_id)
    validity = {"start": event.valid_from, "until": until, "changed": snapshot.position}
    payload = {"kind": "version", "namespace": event.namespace, "position": event.position, **validity}
    return f"{subject} {event.relation} {value}", payload | {"words": words_of(subject, value)}


def _guessed_point(snapshot: Snapshot, event: Recorded, until: int) -> tuple[str, Payload]:
    """Dated before every settled payload, which a shared store would otherwise refuse as late."""
    text, payload = _version_point(snapshot, event, until)
    return text, payload | {"changed": 0}


def _names(event: Recorded) -> list[str]:
    is_relation_alias = event.op == "alias" and event.relation
    names = (event.subject, event.object_ref and event.object)
    # Numbers and dates are values, never names that someone would spell differently.
    return [n for n in names if n and not is_relation_alias and any(map(str.isalpha, n))]


def _name_point(namespace: str, name: str) -> tuple[PointId, tuple[str, Payload]]:
    point_id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{namespace}\0{refs.name_ref(name)}"))
    return point_id, (name, {"kind": "name", "namespace": namespace, "name": name})
