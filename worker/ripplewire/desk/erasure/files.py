"""Getting deleted bytes out of the files: SQLite's, Redis's, the index's and followers'. Every step can be repeated."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import redis

from ripplewire.core import Core
from ripplewire.desk.erasure.mentions import Mentions
from ripplewire.index.indexer import GENERATION
from ripplewire.ingest.consumer import Consumer
from ripplewire.operations.private_redis import DAMAGED, PrivateRedis
from ripplewire.storage.database import Database
from ripplewire.work.broker import task_name
from ripplewire.work.marks import Marks
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.file_lock import try_lock
from ripplewire_producers.stream import RECEIPTS_PREFIX, STREAM, connect

PATIENCE_SECONDS = 60


def compact_database(database: Database) -> None:
    """Deleted text stays in free pages, in the slack of used ones and in the log, until the file is written anew."""
    if not database.is_sqlite:
        return
    with database.read() as connection:
        connection.exec_driver_sql("VACUUM")
        if not _soon(lambda: not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()):
            raise Unavailable(f"{database}-wal cannot be emptied while another program keeps reading the database")


def remove_stale_indexes(core: Core, step: Callable[[], object] | None = None) -> None:
    """A worker rebuilds the index that it holds, and nobody would the others. `step` moves this process's own."""
    generation = Marks(core.database).get(GENERATION)

    def held_and_stale() -> list[Path]:
        stale = (path.parent for path in core.settings.home.glob("index/*/shard"))
        return [folder for folder in stale if _generation_of(folder) < generation and not _empty_if_unheld(folder)]

    if step and held_and_stale():
        step()
    if not _soon(lambda: not held_and_stale()):
        raise Unavailable(f"a process has not yet rebuilt the index in {core.settings.home / 'index'}; stop it")


def remove_checkpoints(home: Path, ids: Mentions) -> None:
    """A follower of Wikidata notes the ids that it follows. It can do without the note."""
    for path in home.glob("followers/*.json"):
        if ids.found_in(path.read_text()):
            if not (lock := try_lock(path.with_suffix(".lock"))):
                raise Unavailable(f"`ripplewire follow` has the entity in {path}, and will publish it again; stop it")
            with lock:
                path.unlink()


@contextmanager
def its_redis(core: Core) -> Iterator[redis.Redis | None]:
    """Where `up` has left Redis's files and is not running, this starts a Redis on them."""
    home = core.settings.home
    lock = try_lock(home / "up.lock") if (home / "redis").exists() and not core.settings.redis_url else None
    if lock:
        with lock, closing(PrivateRedis(home / "redis")) as server, connect(server.url) as client:
            yield client
    elif core.settings.redis_url or (home / "redis").exists():
        yield core.redis
    else:
        yield None


def record_backlog(client: redis.Redis, database: Database) -> None:
    """Events that were accepted before the erasure must be in the ledger, to be erased there."""
    consumer = Consumer(client, database, "erasure")
    newest: Any = client.xrevrange(STREAM, count=1)

    def is_recorded() -> bool:
        if not newest or not client.xrange(STREAM, max=newest[0][0], count=1):
            return True
        consumer.step(1)  # There may be no ingest worker.
        return False

    if not _soon(is_recorded):
        raise Unavailable("earlier events are still waiting to be recorded; nothing was erased, so try again soon")


def rewrite_redis(client: redis.Redis, home: Path) -> None:
    """Its append-only file holds every event since it was last rewritten. Raises `ResponseError` if that is barred."""
    # Searches hold names, and are sent again when lost. A receipt can quote an event, and may have a reader coming.
    for key in (*client.scan_iter("ripplewire:search:*"), task_name("search")):
        client.delete(key)
    for key in client.scan_iter(RECEIPTS_PREFIX + "*"):
        client.expire(key, 1)
    for tag, message in client.hscan_iter("unacked"):
        if task_name("search").encode() in message:
            client.hdel("unacked", tag)
    _soon(lambda: not any(client.scan_iter(RECEIPTS_PREFIX + "*")), seconds=2)
    shutil.rmtree(home / "redis" / DAMAGED, ignore_errors=True)

    def is_idle() -> bool:
        state = client.info("persistence")
        return not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"])

    if client.info("persistence")["aof_enabled"]:
        is_done = _soon(is_idle) and client.bgrewriteaof() and _soon(is_idle)
        if not is_done or client.info("persistence")["aof_last_bgrewrite_status"] != "ok":
            raise Unavailable("Redis has not rewritten its append-only file; its log says why")


def _generation_of(folder: Path) -> int:
    try:
        return int(json.loads((folder / "progress.json").read_text())["generation"])
    except (OSError, ValueError, KeyError):
        return -1


def _empty_if_unheld(folder: Path) -> bool:
    if lock := try_lock(folder / "lock"):
        with lock:
            (folder / "progress.json").unlink(missing_ok=True)
            for shard_or_its_copy in list(filter(Path.is_dir, folder.iterdir())):
                shutil.rmtree(shard_or_its_copy)
    return lock is not None


def _soon(is_so: Callable[[], bool], seconds: float | None = None) -> bool:
    deadline = time.monotonic() + (seconds or PATIENCE_SECONDS)
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
