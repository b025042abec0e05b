"""Open streams share one poll of the database."""

from contextlib import ExitStack, closing

import httpx

from ripplewire.watching.feed import Feed
from ripplewire.web.pulse import Pulse
from support.keyed_api import KeyedApi
from support.waiting import eventually


def counted(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda self: (calls.append(self), method(self))[1])
    return calls


def test_idle_streams_read_nothing_and_all_hear_the_next_edit(tmp_path, redis_server, monkeypatch):
    reads, polls = counted(monkeypatch, Feed, "read"), counted(monkeypatch, Pulse, "_read")
    with closing(KeyedApi(tmp_path, redis_server.url)) as api, ExitStack() as stack:
        http = stack.enter_context(httpx.Client(headers={"Authorization": f"Bearer {api.keys['read']}"}, timeout=30))
        streams = [stack.enter_context(http.stream("GET", f"{api.url}/v1/stream?namespace=news")) for _ in range(10)]
        polled = len(polls)
        eventually(lambda: len(polls) > polled + 8)
        assert len(reads) <= 3 * len(streams)
        api.core.ledger.record([{"namespace": "news", "subject": "Acme", "relation": "owner", "object": "Bo"}])
        assert all("event: edit" in stream.iter_lines() for stream in streams)
