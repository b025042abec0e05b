from contextlib import closing

import pytest

from support.keyed_api import KeyedApi


@pytest.fixture
def keyed_api(tmp_path, redis_server):
    with closing(KeyedApi(tmp_path / "home", redis_server.url)) as api:
        yield api
