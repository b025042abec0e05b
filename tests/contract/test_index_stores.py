"""What the index does with a damaged folder, while it is optimized, and with a collection that is not its own."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from qdrant_client import QdrantClient, models

from ripplewire.index import edge
from ripplewire.index.base import IndexUnavailable
from ripplewire.index.edge import EdgeStore
from ripplewire.index.server import ServerStore
from ripplewire.index.store import Point, Progress, Scope
from ripplewire.operations.doctor import examine
from ripplewire.settings import Settings
from support.waiting import eventually

PROGRESS = Progress("encoder", 0, 3, 1)


def write(store, *positions):
    payload = {"kind": "version", "namespace": "default", "start": 0, "until": 9, "changed": 1}
    store.write([Point(n, [1.0, n], payload | {"position": n}) for n in positions], {})


def build(folder):
    with closing(EdgeStore(folder)) as store:
        store.reset(2)
        write(store, 1, 2, 3)
        store.commit(PROGRESS)


def is_kept(folder):
    with closing(EdgeStore(folder)) as store:
        if store.progress():
            assert len(store.nearest([1.0, 1.0], Scope("version", "default", 5, 3), 10)) == 3
        return store.progress() == PROGRESS


def blank(file):
    size = file.stat().st_size
    os.truncate(file, 0)
    os.truncate(file, size)


@pytest.mark.parametrize(
    "damage", [lambda file: os.truncate(file, 0), lambda file: os.truncate(file, 3), blank, os.unlink]
)
def test_a_damaged_file_is_found_on_opening(tmp_path, damage):
    build(tmp_path)
    for name in ("*.mappings", "*.versions", "page_0.dat", "chunk_0.mmap", "status.dat", "segment.json"):
        file = next(
            file for file in tmp_path.rglob(name) if "payload_index" not in file.parts and _head(file).strip(b"\0")
        )
        size, head = file.stat().st_size, _head(file)
        damage(file)
        assert not is_kept(tmp_path), name
        file.write_bytes(head)
        os.truncate(file, size)
    assert is_kept(tmp_path)


def _head(file):
    with file.open("rb") as opened:
        return opened.read(65_536)


def test_a_sound_shard_is_kept_though_writes_came_after_its_commit(tmp_path):
    build(tmp_path)
    with closing(EdgeStore(tmp_path)) as store:
        write(store, 4, 5)
    assert is_kept(tmp_path)


def test_writes_made_while_a_copy_is_optimized_are_in_the_shard_that_replaces_it(tmp_path, monkeypatch):
    monkeypatch.setattr(edge, "_OPTIMIZE_EVERY", 3)
    with closing(EdgeStore(tmp_path)) as store:
        store.reset(2)
        write(store, 1, 2, 3)
        store.commit(PROGRESS)
        [copy] = tmp_path.glob("0/optimizing-*/shard")
        identity = copy.stat().st_ino
        write(store, 4)
        store.write([], {1: {"until": 2}})
        eventually(lambda: store.commit(PROGRESS) or not copy.exists())
        assert (tmp_path / "0/shard").stat().st_ino == identity
    with closing(EdgeStore(tmp_path)) as store:
        hits = store.nearest([1.0, 4.0], Scope("version", "default", 5, 4), 10)
        assert [payload["position"] for payload, _ in hits] == [4, 3, 2]


def test_starting_again_leaves_no_copy_of_the_old_shard(tmp_path, monkeypatch):
    monkeypatch.setattr(edge, "_OPTIMIZE_EVERY", 3)
    with closing(EdgeStore(tmp_path)) as store:
        store.reset(2)
        write(store, 1, 2, 3)
        store.commit(PROGRESS)
        assert list(tmp_path.glob("0/optimizing-*"))
        store.reset(2)
        assert not list(tmp_path.glob("0/optimizing-*"))


OPTIMIZING = """
import pathlib, random, sys
from ripplewire.index import edge, store
edge._OPTIMIZE_EVERY = 1
index = edge.EdgeStore(pathlib.Path(sys.argv[1]))
index.reset(64)
index.write([store.Point(n, [random.random() for _ in range(64)], {"position": n}) for n in range(20_000)], {})
index.commit(store.Progress("encoder", 0, 3, 1))
print(index._optimization._child.pid, flush=True)
input()
"""


def test_optimizing_ends_when_its_worker_is_killed(tmp_path):
    command = [sys.executable, "-c", OPTIMIZING, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        child = int(worker.stdout.readline())
        eventually(lambda: os.getpriority(os.PRIO_PROCESS, child) > os.getpriority(os.PRIO_PROCESS, 0))
        os.kill(child, signal.SIGSTOP)  # So that it cannot simply finish.
        worker.kill()

    def has_ended():
        try:
            return not Path(f"/proc/{child}/cmdline").read_bytes()
        except OSError:
            return True

    eventually(has_ended)


def test_a_committed_shard_needs_none_of_its_journals(tmp_path):
    build(tmp_path)
    journals = list(tmp_path.rglob("*_journal.*"))
    for journal in journals:
        os.truncate(journal, 0)
    assert journals
    assert is_kept(tmp_path)


def test_the_shard_of_an_earlier_release_is_kept_unless_a_file_is_empty(tmp_path):
    build(tmp_path)
    (tmp_path / "0/progress.json").write_text(json.dumps(PROGRESS._asdict()))
    assert is_kept(tmp_path)
    os.truncate(next(tmp_path.rglob("*.mappings")), 0)
    assert not is_kept(tmp_path)


@pytest.mark.parametrize("ids", [[], [0], [7]])
def test_another_applications_collection_is_refused_and_left_alone(ids):
    client = QdrantClient(":memory:")
    client.create_collection("shop", models.VectorParams(size=2, distance=models.Distance.COSINE))
    for point_id in ids:
        client.upsert("shop", [models.PointStruct(id=point_id, vector=[1, 2], payload={"name": "hat"})])
    store = ServerStore(client, "shop")
    for call in (store.progress, lambda: store.reset(2)):
        with pytest.raises(IndexUnavailable, match="RIPPLEWIRE_QDRANT_COLLECTION"):
            call()
    assert client.count("shop").count == len(ids)


def test_a_collection_of_our_own_is_started_again_even_before_its_first_commit():
    store = ServerStore(QdrantClient(":memory:"), "ripplewire")
    store.reset(2)
    write(store, 1)
    store.reset(2)
    assert (store.progress(), store.payloads([1])) == (None, {})


@pytest.mark.parametrize("url", ["localhost:6333", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port"])
def test_doctor_names_a_qdrant_url_that_is_none(tmp_path, url):
    (finding,) = (one for one in examine(Settings(home=tmp_path, qdrant_url=url), None) if one.check == "qdrant")
    assert (finding.verdict, "must be a URL" in finding.detail) == ("failed", True)
