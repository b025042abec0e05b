"""Redis's files after a power cut, and an ingest worker that dies through no fault of its event."""

from contextlib import closing

import pytest

from ripplewire.ingest import consumer as consuming
from ripplewire.ingest.consumer import GROUP, Consumer
from ripplewire.operations.private_redis import DAMAGED, PrivateRedis
from ripplewire_producers import Publisher, Unavailable
from ripplewire_producers.stream import STREAM, connect

EVENT = {"subject": "Tea", "relation": "price", "object": "3"}


def file_with_two_events(folder):
    with closing(PrivateRedis(folder)) as server, Publisher(server.url) as publisher:
        publisher.publish([EVENT, EVENT])
    return next(folder.glob("appendonlydir/*.incr.aof"))


@pytest.mark.parametrize(("unwritten", "kept"), [(0, 2), (60, 1)])
def test_a_file_that_ends_in_zeros_is_copied_and_mended(tmp_path, unwritten, kept):
    file = file_with_two_events(tmp_path)
    damaged = file.read_bytes()[: file.stat().st_size - unwritten] + bytes(3_000_000)
    file.write_bytes(damaged)
    with closing(PrivateRedis(tmp_path)) as server:
        assert connect(server.url).xlen(STREAM) == kept
    assert [copy.read_bytes() for copy in (tmp_path / DAMAGED).iterdir()] == [damaged]


def test_other_damage_is_left_alone_and_the_error_says_what_to_do(tmp_path):
    file = file_with_two_events(tmp_path)
    file.write_bytes(damaged := file.read_bytes() + bytes(99) + file.read_bytes())
    with pytest.raises(Unavailable, match=r"redis-check-aof --fix .*manifest"):
        PrivateRedis(tmp_path)
    assert file.read_bytes() == damaged


class Killed(BaseException):
    pass


def test_deaths_while_waiting_for_the_lock_never_park_an_event(ledger, redis_server, monkeypatch):
    monkeypatch.setattr(consuming, "ABANDONED_AFTER_MS", 0)
    stream = connect(redis_server.url)
    Consumer(stream, ledger.database, "first").step(1)
    Publisher(redis_server.url).publish(EVENT)
    stream.xreadgroup(GROUP, "first", {STREAM: ">"})

    def die_waiting(*_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(ledger.database, "write", die_waiting)
        for number in range(consuming.MOST_CRASHES + 3):
            with pytest.raises(Killed):
                Consumer(stream, ledger.database, str(number)).step(1)
    Consumer(stream, ledger.database, "last").step(1)
    assert (ledger.head(), ledger.refusals.count()) == (1, 0)
