"""Each namespace's imported and generated demonstrations."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal, NamedTuple

from sqlalchemy import and_, bindparam, delete, func, select

from ripplewire.answering.demonstrations.demonstration import Demonstration, builtin
from ripplewire.answering.tables import demonstrations
from ripplewire.storage.database import Database, PlainText
from ripplewire_producers.batching import batched
from ripplewire_producers.moments import now_micros
from ripplewire_producers.text import check_storable

Origin = Literal["imported", "few-shot", "zero-shot"]

_ORIGIN = bindparam("origin", type_=PlainText)
_IS_WANTED = and_(
    demonstrations.c.namespace == bindparam("namespace"), (_ORIGIN == "all") | (demonstrations.c.origin == _ORIGIN)
)
_COUNT = select(func.count()).select_from(demonstrations).where(_IS_WANTED)
_VERSION = _COUNT.add_columns(func.max(demonstrations.c.added_at))


class Listed(NamedTuple):
    origin: str
    demonstration: Demonstration


class Pool:
    """An `origin` argument is also "builtin", or "all" for every one."""

    def __init__(self, database: Database, namespace: str) -> None:
        self._database = database
        self._namespace = check_storable("namespace", namespace)

    def add(self, new: Iterable[Demonstration], origin: Origin) -> int:
        """Returns how many were not there already."""
        shared = {"namespace": self._namespace, "origin": origin, "added_at": now_micros()}
        bodies = (demonstration.model_dump_json(exclude_defaults=True) for demonstration in new)
        rows = [{**shared, "digest": sha256(body.encode()).hexdigest(), "body": body} for body in bodies]
        with self._database.write(lock="ripplewire.demonstrations") as connection:
            before = connection.execute(_COUNT, self._wanted("all")).scalar_one()
            for batch in batched(rows, 500):
                connection.execute(self._database.insert(demonstrations).on_conflict_do_nothing(), batch)
            return connection.execute(_COUNT, self._wanted("all")).scalar_one() - before

    def clear(self, origin: str) -> int:
        with self._database.write(lock="ripplewire.demonstrations") as connection:
            return connection.execute(delete(demonstrations).where(_IS_WANTED), self._wanted(origin)).rowcount

    def listing(self, origin: str = "all") -> Iterator[Listed]:
        columns = demonstrations.c
        query = select(columns.origin, columns.body).where(_IS_WANTED).order_by(columns.added_at, columns.digest)
        for row in self._database.rows(query, self._wanted(origin)):
            yield Listed(row.origin, Demonstration.model_validate_json(row.body))
        if origin in ("all", "builtin"):
            yield from (Listed("builtin", demonstration) for demonstration in builtin())

    def count(self, origin: str = "all") -> int:
        own = self._database.value(_COUNT, self._wanted(origin))
        return int(own) + len(builtin()) * (origin in ("all", "builtin"))

    def version(self, origin: str = "all") -> str:
        """Changes whenever the listing does. Equal for all namespaces that have only the built-in ones."""
        count, latest = self._database.rows(_VERSION, self._wanted(origin))[0]
        if not count:
            return "builtin" if origin in ("all", "builtin") else "empty"
        return f"{self._namespace}/{origin}/{count}/{latest}"

    def _wanted(self, origin: str) -> dict[str, str]:
        return {"namespace": self._namespace, "origin": origin}
