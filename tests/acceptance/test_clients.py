"""A user's day in Python, once with each client."""

import asyncio
import inspect
from datetime import date

import pandas as pd
import pytest

from ripplewire import Ripplewire
from ripplewire_producers import AsyncClient, Client, InvalidInput, NotFound, Unavailable
from support.servers import free_port

CEO = {"match": [{"subject": "Acme", "relation": "CEO", "object": "?x"}], "give": "?x"}


class Awaited:
    """Lets a test use the async client as it does the other."""

    def __init__(self, url, runner):
        self._client, self._runner = AsyncClient(url), runner

    def __getattr__(self, name):
        def call(*arguments, **named):
            begun = getattr(self._client, name)(*arguments, **named)
            return self._each(begun) if inspect.isasyncgen(begun) else self._runner.run(begun)

        return call

    def _each(self, messages):
        async def following():
            return await anext(messages)

        while True:
            yield self._runner.run(following())


@pytest.fixture(params=["blocking", "async"])
def connect(request):
    with asyncio.Runner() as runner:
        opened = []

        def connect(url):
            opened.append(Client(url) if request.param == "blocking" else Awaited(url, runner))
            return opened[-1]

        yield connect
        for client in opened:
            client.close()


def ceo(name, since, namespace, **more):
    return {"subject": "Acme", "relation": "CEO", "object": name, "valid_from": since, "namespace": namespace} | more


def test_watching_an_edit_and_undoing_it(connect, service, namespace):
    client, here = connect(service.url), {"namespace": namespace}
    client.publish(ceo("Ann Berg", date(2019, 5, 1), namespace), wait=True)
    asked, again = client.ask_many(["Who is the CEO of Acme?", "Who was the CEO of Acme in 2020?"], **here)
    watch = client.watch("Who is the CEO of Acme?", **here)
    assert (asked.answer, again.answer, watch.answer) == ("Ann Berg",) * 3
    messages = client.stream(**here)
    assert next(messages).type == "ready"

    client.publish(ceo("Bo Lind", 2024, namespace, source="wire", id="a/1"), wait=True)
    assert next(messages).data["event"]["object"] == "Bo Lind"
    assert next(messages).data["new"] == client.watched(watch.id, wait=True).answer == "Bo Lind"
    assert [(change.old, change.new) for change in client.changes(watch.id, **here)] == [("Ann Berg", "Bo Lind")]
    assert [answer.id for answer in client.impact("a/1", source="wire", **here).answers] == [asked.id]
    assert client.event("a/1", source="wire", **here).object == "Bo Lind"
    assert client.query(CEO, at=date(2020, 1, 1), **here).answers == ["Ann Berg"]

    assert client.undo("wire", since=2020, **here).source is None
    assert client.query(CEO, **here).answers == ["Bo Lind"]
    assert client.undo("wire", dry_run=False, **here).events == 1
    assert client.query(CEO, **here).answers == ["Ann Berg"]
    client.unwatch(watch.id)
    assert client.watches(**here) == []
    with pytest.raises(NotFound):
        client.watched(watch.id)
    with pytest.raises(InvalidInput, match="after"):
        next(client.stream(after="soon", **here))


def bad_items(namespace):
    circular = ceo("Ann", 2019, namespace, meta={})
    circular["meta"]["again"] = circular
    odd_values = (pd.NA, pd.NaT, b"Ann", {"Ann"}, object(), ["Ann"], True, float("inf"))
    return [42, None, "Ann", ["Ann"], object(), circular, *(ceo(value, 2019, namespace) for value in odd_values)]


def check_receipts(publisher, namespace):
    bad = bad_items(namespace)
    receipts = publisher.publish([*bad, ceo("Bo", 2019, namespace)], wait=True)
    assert [receipt.status for receipt in receipts] == ["rejected"] * len(bad) + ["recorded"]
    assert [receipt.status for receipt in publisher.publish("Bo runs Acme")] == ["rejected"]
    frame = pd.DataFrame([ceo("Cy", pd.Timestamp("2021-02-03"), namespace), ceo(pd.NA, pd.NaT, namespace)])
    assert [receipt.reason for receipt in publisher.publish(frame, wait=True)] == [None, "object: is required"]
    versions = publisher.history("Acme", namespace=namespace).versions
    assert [(version.object, version.valid_from) for version in versions] == [("Cy", "2021-02-03"), ("Bo", "2019")]
    assert publisher.refusals(namespace=namespace, limit=1)[0].field == "object"


def test_a_bad_item_is_a_rejected_receipt(connect, service, namespace):
    check_receipts(connect(service.url), namespace)


def test_the_library_gives_the_same_receipts_and_can_undo(tmp_path):
    with Ripplewire(tmp_path) as wire:
        check_receipts(wire, "desk")
        assert wire.undo("default", namespace="desk").events == 2
        assert wire.facts("Acme", namespace="desk").state == "held"
        wire.undo("default", namespace="desk", dry_run=False)
        assert wire.facts("Acme", namespace="desk").state == "unknown"


def test_no_server_is_one_clear_error(connect):
    client = connect(f"http://127.0.0.1:{free_port()}")
    for call in (client.namespaces, lambda: next(client.stream())):
        with pytest.raises(Unavailable, match="ripplewire up"):
            call()
