import os
import uuid

import pytest

from ripplewire.index.encoder import SentenceEncoder
from ripplewire.index.reranker import CrossReranker
from ripplewire.ledger.ledger import Ledger
from ripplewire.settings import Settings
from support.model_server import ModelServer
from support.servers import PostgresServer, RedisServer
from support.service import RunningService


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share their servers, so `make test` gives each folder to one of its processes."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """No test may find the developer's own data or servers."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RIPPLEWIRE_")]:
            patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def postgres():
    server = PostgresServer()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database, on each back end."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'ledger.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def ledger(database_url):
    ledger = Ledger.open(database_url)
    yield ledger
    ledger.database.close()


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def shared_ledger(request, tmp_path_factory):
    """Quicker than `ledger`, for tests that keep to their own `namespace`."""
    if request.param == "sqlite":
        ledger = Ledger.open(f"sqlite:///{tmp_path_factory.mktemp('shared') / 'ledger.db'}")
    else:
        ledger = Ledger.open(request.getfixturevalue("postgres").new_database())
    yield ledger
    ledger.database.close()


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def reranker():
    return CrossReranker(Settings.model_fields["reranker"].default)


@pytest.fixture(scope="session")
def encoder():
    return SentenceEncoder(Settings.model_fields["encoder"].default)


@pytest.fixture(scope="session")
def _model_server():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def private_model():
    """A scripted model that hears nothing from the watches and questions that other tests leave in `service`."""
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def model_server(request, _model_server):
    """The scripted model that `service` uses, for a test that uses `service`."""
    _model_server.reset()
    yield _model_server if "service" in request.fixturenames else request.getfixturevalue("private_model")
    _model_server.reset()


@pytest.fixture(scope="session")
def service(tmp_path_factory, _model_server):
    """One `ripplewire up` for all tests that keep to their own `namespace`."""
    with RunningService(tmp_path_factory.mktemp("service"), llm_url=_model_server.url, judge="llm") as running:
        yield running
