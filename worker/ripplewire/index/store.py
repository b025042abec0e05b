"""The small interface that both kinds of Qdrant stand behind."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

PointId = int | str
Payload = dict[str, Any]

KEYWORD_FIELDS = ("kind", "namespace", "words")
NUMBER_FIELDS = ("position", "start", "until", "changed")


class Point(NamedTuple):
    id: PointId
    vector: list[float]
    payload: Payload


class Progress(NamedTuple):
    """How far a collection has followed the ledger, and what would make it worthless if it changed."""

    encoder: str
    generation: int
    position: int = 0
    recorded_at: int = 0  # of the event at `position`, which tells this ledger from a replaced one
    has_words: bool = False  # False for an index that an earlier release began


class Scope(NamedTuple):
    """Points of one kind and namespace; if `at` is given, only versions that can hold then."""

    kind: str
    namespace: str
    at: int | None = None
    known_up_to: int = 0
    word: str | None = None  # only versions whose subject or value has it


class VectorStore(Protocol):
    """Every method may raise `IndexUnavailable`. Writes may be repeated."""

    @property
    def is_shared(self) -> bool:
        """Whether other processes write to it too, and so must take turns."""
        ...

    def progress(self) -> Progress | None:
        """None if there is no usable collection."""
        ...

    def reset(self, dimensions: int) -> None:
        """Start an empty collection."""
        ...

    def payloads(self, ids: Sequence[PointId]) -> dict[PointId, Payload]: ...

    def write(self, new: Sequence[Point], changed: Mapping[PointId, Payload]) -> None: ...

    def commit(self, progress: Progress) -> None:
        """Make every write durable, and only then record `progress`."""
        ...

    def nearest(self, vector: list[float], scope: Scope, limit: int) -> list[tuple[Payload, float]]: ...

    def close(self) -> None: ...


def qdrant_filter(scope: Scope, models: Any, range_type: Any) -> Any:
    """The filter for a scope. Edge and the client have the same classes, in modules of their own."""

    def within(key: str, **bounds: int) -> Any:
        return models.FieldCondition(key=key, range=range_type(**bounds))

    exact = {"kind": scope.kind, "namespace": scope.namespace} | ({"words": scope.word} if scope.word else {})
    must = [models.FieldCondition(key=key, match=models.MatchValue(value=value)) for key, value in exact.items()]
    if scope.at is None:
        return models.Filter(must=must)
    # A version whose `until` changed after the asked position may have held as known then; SQL settles it.
    return models.Filter(
        must=[*must, within("start", lte=scope.at), within("position", lte=scope.known_up_to)],
        should=[within("until", gt=scope.at), within("changed", gt=scope.known_up_to)],
    )
