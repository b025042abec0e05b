"""Qdrant Edge: a shard in a folder, inside this process."""

import json
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import qdrant_edge as edge
import structlog

from ripplewire.index.base import IndexUnavailable
from ripplewire.index.inventory import damage_in, take_inventory
from ripplewire.index.optimizing import Optimization, remove_leftovers
from ripplewire.index.store import (
    KEYWORD_FIELDS,
    NUMBER_FIELDS,
    Payload,
    Point,
    PointId,
    Progress,
    Scope,
    qdrant_filter,
)
from ripplewire_producers.batching import batched
from ripplewire_producers.file_lock import try_lock

log = structlog.get_logger()
_OPTIMIZE_EVERY = 20_000
_GROWTH = 0.2  # Each optimization copies the shard, so a large one waits for this share of new points.
_COPIED_AT_ONCE = 256


class EdgeStore:
    is_shared = False

    def __init__(self, parent: Path) -> None:
        """Edge allows one process per folder, so this takes the first numbered folder that no process holds."""
        self._lock = threading.RLock()
        self._shard: edge.EdgeShard | None = None
        self._progress: Progress | None = None
        self._unoptimized = 0
        self._optimization: Optimization | None = None
        for slot in count():
            if held := try_lock(parent / str(slot) / "lock"):
                self._folder_lock, self._folder = held, parent / str(slot)
                break
        remove_leftovers(self._folder)
        self._progress_file = self._folder / "progress.json"
        if self._progress_file.exists() and (damage := self._load()):
            log.warning("index is damaged and will be rebuilt", folder=str(self._folder), damage=damage)

    def progress(self) -> Progress | None:
        return self._progress

    def reset(self, dimensions: int) -> None:
        with self._lock:
            self._close_shard()
            self._progress = None
            self._progress_file.unlink(missing_ok=True)
            folder = self._folder / "shard"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            vectors = edge.EdgeVectorParams(size=dimensions, distance=edge.Distance.Cosine)
            self._shard = edge.EdgeShard.create(str(folder), edge.EdgeConfig(vectors=vectors))
            kinds = edge.PayloadSchemaType
            for names, kind in ((KEYWORD_FIELDS, kinds.Keyword), (NUMBER_FIELDS, kinds.Float)):
                for name in names:
                    self._shard.update(edge.UpdateOperation.create_field_index(name, kind))

    def payloads(self, ids: Sequence[PointId]) -> dict[PointId, Payload]:
        with self._open_shard() as shard:
            found = shard.retrieve(list(ids), with_payload=True, with_vector=False)
        return {point.id if isinstance(point.id, int) else str(point.id): point.payload or {} for point in found}

    def write(self, new: Sequence[Point], changed: Mapping[PointId, Payload]) -> None:
        with self._open_shard() as shard:
            if new:
                shard.update(edge.UpdateOperation.upsert_points([edge.Point(*point) for point in new]))
            for point_id, payload in changed.items():
                shard.update(edge.UpdateOperation.set_payload([point_id], payload))
            self._unoptimized += len(new)
            if self._optimization:
                self._optimization.written_since.update(changed, (point.id for point in new))

    def commit(self, progress: Progress) -> None:
        if self._optimization and self._optimization.exit_status() is not None:
            self._finish(self._optimization)
        with self._open_shard() as shard:
            shard.flush()
            draft = self._progress_file.with_suffix(".new")
            draft.write_text(json.dumps(progress._asdict() | {"files": take_inventory(self._folder / "shard")}))
            draft.replace(self._progress_file)
            self._progress = progress
            is_due = self._unoptimized >= max(_OPTIMIZE_EVERY, _GROWTH * shard.info().points_count)
        if is_due and not self._optimization:
            self._unoptimized = 0
            try:
                self._optimization = Optimization(self._folder / "shard")
            except OSError as error:
                log.warning("the index was not optimized", reason=str(error))

    def nearest(self, vector: list[float], scope: Scope, limit: int) -> list[tuple[Payload, float]]:
        if self._progress is None:
            return []
        only = qdrant_filter(scope, edge, edge.RangeFloat)
        with self._open_shard() as shard:
            hits = shard.query(
                edge.QueryRequest(limit, query=edge.Query.Nearest(vector), filter=only, with_payload=True)
            )
        return [(hit.payload or {}, hit.score) for hit in hits]

    def close(self) -> None:
        with self._lock:
            self._close_shard()
            self._folder_lock.close()

    def _load(self) -> str | None:
        """Returns the damage, if there is any."""
        shard = self._folder / "shard"
        try:
            saved = json.loads(self._progress_file.read_text())
            if damage := damage_in(shard, saved.pop("files", None)):
                return damage
            self._shard = edge.EdgeShard.load(str(shard))
            self._progress = Progress(**saved)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Edge has no error types of its own, and its panics are no `Exception`.
            return str(error)
        return None

    def _finish(self, optimization: Optimization) -> None:
        """The optimized copy catches up, and takes the shard's place. A crash between the renames costs a rebuild."""
        try:
            if status := optimization.exit_status():
                log.warning("the index was not optimized", reason=f"its process ended with status {status}")
                return
            self._catch_up(optimization)
            with self._open_shard() as shard:
                shard.close()
                self._shard = None
                folder = self._folder / "shard"
                folder.rename(optimization.scratch / "old")
                optimization.copy.rename(folder)
                self._shard = edge.EdgeShard.load(str(folder))
        finally:
            self._optimization = None
            optimization.discard()
            if self._shard is None:
                self._progress = None

    def _catch_up(self, optimization: Optimization) -> None:
        """In small parts, so that searches get their turns."""
        with self._open_shard():
            copy = edge.EdgeShard.load(str(optimization.copy))
        with closing(copy):
            for ids in batched(optimization.written_since, _COPIED_AT_ONCE):
                with self._open_shard() as shard:
                    found = shard.retrieve(list(ids), with_payload=True, with_vector=True)
                    points = [edge.Point(point.id, point.vector, point.payload) for point in found if point.vector]
                    copy.update(edge.UpdateOperation.upsert_points(points))
            copy.flush()

    def _close_shard(self) -> None:
        if self._optimization:
            self._optimization.discard()
            self._optimization = None
        if self._shard:
            self._shard.close()
            self._shard = None

    @contextmanager
    def _open_shard(self) -> Iterator[edge.EdgeShard]:
        with self._lock:
            if self._shard is None:
                raise IndexUnavailable(f"the index in {self._folder} is not open")
            try:
                yield self._shard
            except Exception as error:
                raise IndexUnavailable(f"the index in {self._folder} failed: {error}") from error
