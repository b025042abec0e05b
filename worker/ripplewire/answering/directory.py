"""The names of each namespace, kept in memory and caught up from SQL, so that one works as soon as it is recorded."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import bindparam, select

from ripplewire.language.names import NameIndex
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events

_NAMESPACES_KEPT = 16
_PAGE = 50_000
# Joining an empty string keeps the planner on the primary key.
_NAMES = select(events.c.subject, events.c.object).where(
    events.c.position.between(bindparam("first"), bindparam("last")), events.c.namespace + "" == bindparam("namespace")
)


@dataclass
class _Listing:
    names: NameIndex = field(default_factory=NameIndex)
    position: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Directory:
    """Safe to share between threads. It may list retracted names and later ones, so callers check what it gives."""

    def __init__(self) -> None:
        self._listings: OrderedDict[str, _Listing] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def names(self, snapshot: Snapshot) -> Iterator[NameIndex]:
        with self._lock:
            listing = self._listings.setdefault(snapshot.namespace, _Listing())
            self._listings.move_to_end(snapshot.namespace)
            if len(self._listings) > _NAMESPACES_KEPT:
                self._listings.popitem(last=False)
        with listing.lock:
            while listing.position < snapshot.position:
                last = min(listing.position + _PAGE, snapshot.position)
                for row in snapshot.log.rows(_NAMES, first=listing.position + 1, last=last):
                    for name in filter(None, row):
                        listing.names.add(name)
                listing.position = last
            yield listing.names
