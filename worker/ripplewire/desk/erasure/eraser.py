"""The steps of an erasure: one transaction removes the entity from the database, and then the files are cleaned."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import redis
import structlog
from sqlalchemy import Connection, Row, insert, select

from ripplewire.core import Core
from ripplewire.desk.erasure import files
from ripplewire.desk.erasure.mentions import Mentions
from ripplewire.desk.erasure.rewriting import Rewriting
from ripplewire.desk.erasure.stores import SWEPT_TABLES, Needles, Sweep
from ripplewire.desk.erasure.target import Target
from ripplewire.index.indexer import GENERATION
from ripplewire.ledger.cursors import check_page_size
from ripplewire.ledger.desk_tables import LAST_ERASURE, erasures
from ripplewire.ledger.recording import APPEND_LOCK
from ripplewire.work.marks import Marks, marks
from ripplewire_producers.desk import Erasure, ErasureRecord
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.moments import SECOND, Moment, now_micros
from ripplewire_producers.text import check_storable

log = structlog.get_logger()

# The files have been cleaned of every erasure up to this number.
_CLEANED = "erasure.cleaned"
_LEFT_TO_ITS_CALLER = 120 * SECOND
# Shorter ones, such as "blue" or "Confirmed.", say nothing of anyone where they occur alone.
_SHORTEST_VALUE, _SHORTEST_SENTENCE = 6, 30
_NAMES_SHOWN = 10


class Eraser:
    def __init__(self, core: Core, *, keeps_an_index: bool = False) -> None:
        """`keeps_an_index` if no worker would rebuild the one that this process may have open."""
        self._core = core
        self._database = core.database
        self._step_index = (lambda: core.indexer.step()) if keeps_an_index else None

    def erase(
        self, namespace: str, subject: str | None, subject_id: str | None, *, dry_run: bool, by: str | None = None
    ) -> Erasure:
        if dry_run:
            with self._reading() as connection:
                return self._remove(connection, namespace, subject, subject_id, dry_run=True)[0]
        with _redis_errors(), files.its_redis(self._core) as client:
            if client:
                files.record_backlog(client, self._database)
            with self._writing() as connection:
                erasure, needles = self._remove(connection, namespace, subject, subject_id, dry_run=False)
                erasure.record = self._record(connection, namespace, erasure, by)

            def sweep_again() -> None:
                """For whatever read the ledger before the erasure, and waited for it to end to write."""
                with self._writing() as connection:
                    Sweep(connection, namespace, needles, dry_run=False).run()

            self._clean_files(client, erasure, sweep_again)
        with _noted_in(erasure):
            files.remove_checkpoints(self._core.settings.home, Mentions(erasure.ids))
        log.info("erased", namespace=namespace, by=by, events=erasure.events, unfinished=len(erasure.unfinished))
        return erasure

    def finish_interrupted(self) -> None:
        """A chore. It also removes old indexes that lie on other machines than the one that erased."""
        latest = next(iter(self._database.rows(select(erasures).order_by(erasures.c.number.desc()).limit(1))), None)
        if latest is None or now_micros() - latest.erased_at < _LEFT_TO_ITS_CALLER:
            return
        files.remove_stale_indexes(self._core)
        if Marks(self._database).get(_CLEANED) < latest.number:
            self._clean_files(self._core.redis, Erasure(dry_run=False, names=[], ids=[], events=0, others={}))

    def records(self, namespace: str, limit: int, before: int | None = None) -> list[ErasureRecord]:
        check_page_size(limit)
        query = select(erasures).filter_by(namespace=check_storable("namespace", namespace))
        query = query.order_by(erasures.c.number.desc()).limit(limit)
        return list(map(_as_record, self._database.rows(query.where(erasures.c.number < (before or 2**62)))))

    def _remove(
        self, connection: Connection, namespace: str, subject: str | None, subject_id: str | None, *, dry_run: bool
    ) -> tuple[Erasure, Needles]:
        snapshot = self._core.ledger.snapshot(namespace)
        target = Target(snapshot, subject, subject_id)
        rewriting = Rewriting(connection, snapshot, target)
        needles = _needles(target, rewriting)
        sweep = Sweep(connection, namespace, needles, dry_run=dry_run)
        others = Counter({"other events": rewriting.stripped}) + sweep.run()
        if not dry_run and (target.events or others):
            rewriting.apply()
            sweep.restart_work()
        if not dry_run and target.events:
            generation = connection.scalar(select(marks.c.value).where(marks.c.name == GENERATION)) or 0
            Marks(self._database).set(connection, GENERATION, generation + 1)
        found = {"names": target.names, "ids": target.ids, "events": len(target.events), "others": dict(others)}
        remarks = list(self._remarks(target, rewriting))
        return Erasure.model_validate(found | {"dry_run": dry_run, "remarks": remarks}), needles

    def _record(self, connection: Connection, namespace: str, erasure: Erasure, by: str | None) -> ErasureRecord | None:
        if not erasure.events and not erasure.others:
            return None
        row = {"number": connection.execute(LAST_ERASURE).scalar_one() + 1, "namespace": namespace}
        row |= {"erased_at": now_micros(), "erased_by": by}
        row |= {"events": erasure.events, "others": sum(erasure.others.values())}
        return _as_record(connection.execute(insert(erasures).values(row).returning(erasures)).one())

    def _clean_files(
        self, client: redis.Redis | None, erasure: Erasure, sweep_again: Callable[[], None] = lambda: None
    ) -> None:
        """Even if nothing was found: the name may be in the remains of something that was deleted earlier."""
        number = self._database.value(LAST_ERASURE)
        with _noted_in(erasure):
            files.remove_stale_indexes(self._core, self._step_index)
        without_index = len(erasure.unfinished)  # The chore tries the index anyway.
        with _noted_in(erasure), _redis_errors():
            try:
                if client:
                    files.rewrite_redis(client, self._core.settings.home)
            except redis.ResponseError as error:
                erasure.remarks.append(f"Redis would not rewrite its files ({error}); have its operator do so.")
        with _noted_in(erasure):
            sweep_again()
            files.compact_database(self._database)
            if len(erasure.unfinished) == without_index:
                Marks(self._database).put(_CLEANED, number)

    def _remarks(self, target: Target, rewriting: Rewriting) -> Iterator[str]:
        for name in target.shared_names:
            yield f"Another entity is also called {name}. Its events stay, and so do texts that give only that name."
        if others := sorted(rewriting.other_names.difference(target.shared_names)):
            more = f", and {len(others) - _NAMES_SHOWN:,} more" if len(others) > _NAMES_SHOWN else ""
            listed = "; ".join(name[:100] for name in others[:_NAMES_SHOWN])
            yield f"These other names contain it, and stay unless they are erased too: {listed}{more}."
        if not self._database.is_sqlite:
            yield "PostgreSQL keeps deleted rows in its files until you run VACUUM FULL; see docs/desk.md."

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        """PostgreSQL streams rows only within a transaction."""
        with self._database.read() as connection:
            connection.exec_driver_sql("BEGIN")
            try:
                yield connection
            finally:
                connection.exec_driver_sql("ROLLBACK")

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        """Every other writer waits, on both back ends. Readers do not."""
        with self._database.write(APPEND_LOCK, may_idle=True) as connection:
            if not self._database.is_sqlite:
                connection.exec_driver_sql(f"LOCK TABLE {', '.join(sorted(SWEPT_TABLES))} IN EXCLUSIVE MODE")
            yield connection


def _needles(target: Target, rewriting: Rewriting) -> Needles:
    texts = {event.text for event in target.events.values() if event.text} | rewriting.reasons
    sentences = [text for text in texts if len(text) >= _SHORTEST_SENTENCE]
    values = [value for value in rewriting.lost_values() | rewriting.reasons if len(value) >= _SHORTEST_VALUE]
    names = [*target.names, *target.ids]
    of_others = [*rewriting.longer_names, *target.shared_names]
    return Needles(
        names=Mentions([*names, *sentences], spared=of_others),
        topics=Mentions([*names, *values], spared=of_others),
        traces=Mentions([*names, *values], spared=rewriting.longer_names),
    )


def _as_record(row: Row[Any]) -> ErasureRecord:
    return ErasureRecord.model_validate(row._asdict() | {"erased_at": Moment(row.erased_at).text()})


@contextmanager
def _noted_in(erasure: Erasure) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        erasure.unfinished.append(str(error))


@contextmanager
def _redis_errors() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable(f"Redis, which may hold the entity too, is not usable: {error}") from error
