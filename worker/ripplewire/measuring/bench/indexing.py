"""How much of the encoder's speed the indexer keeps."""

import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ripplewire.core import Core
from ripplewire.index.base import Encoder
from ripplewire.index.edge import EdgeStore
from ripplewire.index.encoder import BulkEncoder
from ripplewire.index.indexer import Indexer
from ripplewire.measuring.bench.rig import Figures, made_up_events, private_settings, scaled, seconds_of


class _Noting:
    def __init__(self, encoder: Encoder) -> None:
        self.name = encoder.name
        self.batches: list[Sequence[str]] = []
        self._encoder = encoder

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        self.batches.append(texts)
        return self._encoder.encode(texts)


def measure(folder: Path, redis_url: str, scale: float) -> Figures:
    """The baseline encodes the same texts in float32. They take turns, as a machine's speed drifts."""
    count = scaled(10_000, scale)
    ours = alone = 0.0
    with closing(Core(private_settings(folder, redis_url))) as core, closing(EdgeStore(folder / "index")) as store:
        core.ledger.record(made_up_events(count))
        core.encoder.encode(["warm up"] * 64)
        noting = _Noting(BulkEncoder(core.encoder))
        indexer = Indexer(core.ledger, noting, store)
        while indexer.position() < count:
            ours += seconds_of(indexer.step)
            alone += sum(seconds_of(partial(core.encoder.encode, batch)) for batch in noting.batches)
            noting.batches.clear()
    return {"events a second": count / ours, "encoder alone, events a second": count / alone, "ratio": alone / ours}


class _Costless:
    name = "costless"

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.ones((len(texts), 1), np.float32)


def roster(folder: Path, redis_url: str, scale: float) -> Figures:
    """Members join one key and leave it again. The encoder is left out, as it would hide the indexer's own growth."""
    pairs = scaled(1_000, scale)
    small, large = (_seconds_for_a_roster(folder / str(size), redis_url, size) for size in (pairs, 10 * pairs))
    return {f"{pairs:,} pairs, CPU s": small, f"{10 * pairs:,} pairs, CPU s": large, "ratio": large / small}


def _seconds_for_a_roster(folder: Path, redis_url: str, pairs: int) -> float:
    folder.mkdir()
    with closing(Core(private_settings(folder, redis_url))) as core, closing(EdgeStore(folder / "index")) as store:
        key = {"subject": "Reds", "relation": "player"}
        core.ledger.record(key | {"op": op, "object": f"Player {n}"} for n in range(pairs) for op in ("add", "end"))
        indexer = Indexer(core.ledger, _Costless(), store)
        began = time.process_time()
        while indexer.step():
            pass
        return time.process_time() - began
