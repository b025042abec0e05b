"""A Qdrant server, through qdrant-client."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException

from ripplewire.index.base import IndexUnavailable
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
from ripplewire_producers.errors import InvalidInput

# Ledger positions start at 1, so no version has this id.
_PROGRESS_POINT = 0
_TIMEOUT_SECONDS = 10
_OUR_MARK = {"application": "ripplewire"}


class ServerStore:
    is_shared = True

    def __init__(self, client: QdrantClient, collection: str) -> None:
        self._client = client
        self._collection = collection

    @classmethod
    def connect(cls, url: str, api_key: str | None, collection: str) -> "ServerStore":
        not_a_url = InvalidInput("qdrant_url", "must be a URL like http://127.0.0.1:6333")
        if not re.match(r"https?://[^\s/:]", url):
            raise not_a_url
        try:
            client = QdrantClient(url=url, api_key=api_key, timeout=_TIMEOUT_SECONDS, check_compatibility=False)
        except ValueError:
            raise not_a_url from None
        return cls(client, collection)

    def progress(self) -> Progress | None:
        """Raises `IndexUnavailable` for a collection that Ripplewire did not make."""
        with _as_unavailable():
            if not self._client.collection_exists(self._collection):
                return None
        stored = self.payloads([_PROGRESS_POINT]).get(_PROGRESS_POINT)
        if stored and stored.keys() | {"has_words"} == set(Progress._fields):
            return Progress(**stored)
        with _as_unavailable():
            if self._client.get_collection(self._collection).config.metadata == _OUR_MARK:
                return None
        raise IndexUnavailable(
            f"the Qdrant collection {self._collection} was not made by Ripplewire, and is left alone; "
            "set RIPPLEWIRE_QDRANT_COLLECTION to a name that is free"
        )

    def reset(self, dimensions: int) -> None:
        self.progress()  # It refuses another application's collection.
        with _as_unavailable(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Payload indexes have no effect in the local Qdrant")
            if self._client.collection_exists(self._collection):
                self._client.delete_collection(self._collection)
            vectors = models.VectorParams(size=dimensions, distance=models.Distance.COSINE)
            self._client.create_collection(self._collection, vectors_config=vectors, metadata=_OUR_MARK)
            kinds = models.PayloadSchemaType
            for names, kind in ((KEYWORD_FIELDS, kinds.KEYWORD), (NUMBER_FIELDS, kinds.FLOAT)):
                for name in names:
                    self._client.create_payload_index(self._collection, name, kind)

    def payloads(self, ids: Sequence[PointId]) -> dict[PointId, Payload]:
        with _as_unavailable():
            found = self._client.retrieve(self._collection, ids)
        return {point.id if isinstance(point.id, int) else str(point.id): point.payload or {} for point in found}

    def write(self, new: Sequence[Point], changed: Mapping[PointId, Payload]) -> None:
        """A write that arrives late, from a worker that stalled past its lease, leaves newer payloads as they are."""
        operations: list[models.UpdateOperation] = []
        for point_id, payload in changed.items():
            only = models.Filter(must=[models.HasIdCondition(has_id=[point_id])], must_not=[_newer_than(payload)])
            operations.append(models.SetPayloadOperation(set_payload=models.SetPayload(payload=payload, filter=only)))
        if new:
            points = [models.PointStruct(**point._asdict()) for point in new]
            only = models.Filter(must_not=[_newer_than(new[0].payload)])  # One write comes from one position.
            operations.append(models.UpsertOperation(upsert=models.PointsList(points=points, update_filter=only)))
        self._apply(operations)

    def commit(self, progress: Progress) -> None:
        point = models.PointStruct(id=_PROGRESS_POINT, vector={}, payload=progress._asdict())
        self._apply([models.UpsertOperation(upsert=models.PointsList(points=[point]))])

    def nearest(self, vector: list[float], scope: Scope, limit: int) -> list[tuple[Payload, float]]:
        only = qdrant_filter(scope, models, models.Range)
        with _as_unavailable():
            hits = self._client.query_points(self._collection, vector, query_filter=only, limit=limit).points
        return [(hit.payload or {}, hit.score) for hit in hits]

    def close(self) -> None:
        self._client.close()

    def _apply(self, operations: list[models.UpdateOperation]) -> None:
        if not operations:
            return
        with _as_unavailable():
            results = self._client.batch_update_points(self._collection, operations, wait=True)
        # Even with `wait`, the server may answer that it gave up waiting.
        if any(result.status != models.UpdateStatus.COMPLETED for result in results):
            raise IndexUnavailable("Qdrant did not complete a write in time")


def _newer_than(payload: Payload) -> models.FieldCondition:
    return models.FieldCondition(key="changed", range=models.Range(gt=payload.get("changed", 0)))


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except (ApiException, QdrantException, ValueError) as error:
        raise IndexUnavailable(f"Qdrant is not usable: {' '.join(str(error).split())[:200]}") from error
