"""The two promises: what a release offered keeps working, and what it stored opens whole.

Each folder beside this file is one release, and is never edited. To add a release, add a folder with:

- `surface.txt`: what it offers, in the lines that `surface.offered` gives
- `home.tar.gz`: a data folder that it wrote, with `ADMIN_KEY` among its keys, and Bolt's headquarters in Lima
- `reads.jsonl`: GET requests on that folder, each with its `path`, `query`, `status` and `reply`
- `migrations.sha256`: the output of `sha256sum 0*.py` in its folder of migrations
"""

import hashlib
import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from surface import offered

import ripplewire
from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.web.app import create_app
from support.servers import RedisServer

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt"))
MIGRATIONS = Path(ripplewire.__file__).parent / "storage/migrations/versions"
ADMIN_KEY = "only-for-the-released-data-folder-0001"


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def core(release, tmp_path_factory):
    """Today's product, opened on the release's data folder."""
    home = tmp_path_factory.mktemp("released")
    with tarfile.open(release / "home.tar.gz") as archive:
        archive.extractall(home, filter="data")
    redis = RedisServer(tmp_path_factory.mktemp("redis"))
    with closing(Core(Settings(home=home, redis_url=redis.url))) as core:
        yield core
    redis.stop()


@pytest.fixture(scope="module")
def web(core):
    return TestClient(create_app(core), "http://127.0.0.1:8765", headers={"Authorization": f"Bearer {ADMIN_KEY}"})


def without_later_fields(reply, recorded):
    """Later releases may add fields to a reply, and nothing else."""
    if isinstance(reply, dict) and isinstance(recorded, dict):
        return {name: without_later_fields(reply[name], recorded[name]) for name in reply if name in recorded}
    if isinstance(reply, list) and isinstance(recorded, list) and len(reply) == len(recorded):
        return [without_later_fields(*pair) for pair in zip(reply, recorded, strict=True)]
    return reply


def test_its_data_folder_reads_as_recorded(release, web):
    reads = [json.loads(line) for line in (release / "reads.jsonl").read_text("utf-8").splitlines()]
    assert reads
    for read in reads:
        response = web.get(read["path"], params=read["query"])
        assert response.status_code == read["status"], response.url
        assert without_later_fields(response.json(), read["reply"]) == read["reply"], response.url


def test_its_data_folder_still_asks_for_a_key(web):
    assert web.get("/v1/changes", headers={"Authorization": ""}).status_code == 401


def test_its_index_finds_what_holds_now(web):
    hits = web.get("/v1/search", params={"query": "Where is Bolt based?", "limit": 1}).json()["hits"]
    assert [hit["fact"]["object"] for hit in hits] == ["Lima"]


def test_all_that_it_offered_is_still_offered(release, web):
    released = set((release / "surface.txt").read_text("utf-8").splitlines())
    assert released
    assert sorted(released - offered(web.get("/openapi.json").json())) == []


def test_its_migrations_are_unchanged(release):
    lines = (release / "migrations.sha256").read_text().splitlines()
    released = {name: digest for digest, name in map(str.split, lines)}
    assert released
    assert {name: hashlib.sha256((MIGRATIONS / name).read_bytes()).hexdigest() for name in released} == released
