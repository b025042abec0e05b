"""What the rest of Ripplewire needs from search by meaning."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from ripplewire_producers.errors import Unavailable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class IndexUnavailable(Unavailable):
    """The vector index or its encoder did not answer. A later try may work."""


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    def encode(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """One unit-length row for each text. Safe to call from many threads."""
        ...


class Reranker(Protocol):
    def relevance(self, question: str, facts: Sequence[str]) -> list[float]:
        """For each fact, the log odds that it answers the question. Safe to call from many threads."""
        ...


class VectorSearch(Protocol):
    """Raw hits, best first. The index may lag, so `ripplewire.index.search.search_facts` checks them against SQL."""

    def nearest_versions(
        self, query: str, namespace: str, at: datetime, known_up_to: int, limit: int, by_words: bool = False
    ) -> list[tuple[int, float]]:
        """(ledger position, score) of versions that hold at `at`, as known at the position `known_up_to`.

        The score is the cosine or, `by_words`, its weighted mean with having each rare word of the query.
        """
        ...

    def nearest_names(self, query: str, namespace: str, limit: int) -> list[tuple[str, float]]:
        """(name as written, cosine) of subjects and objects."""
        ...
