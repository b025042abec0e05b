"""CloudEvents over HTTP, as the official SDK sends them."""

from datetime import UTC, datetime

import httpx
import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

SOURCE = "urn:desk/Zürich 100%"


def change(namespace, event_id, year, holder):
    attributes = {"type": "fact.changed", "source": SOURCE, "id": event_id, "time": datetime(year, 3, 1, tzinfo=UTC)}
    fields = {"namespace": namespace, "subject": "Norrail", "relation": "CEO", "object": holder}
    return CloudEvent(attributes | {"datacontenttype": "application/json", "subject": "routing only"}, fields)


def post(service, headers, body):
    return httpx.post(f"{service.url}/v1/events?wait=true", headers=headers, content=body, timeout=60, trust_env=False)


def test_an_event_keeps_its_id_source_and_time_in_either_mode(service, namespace):
    newer, older = change(namespace, "2", 2024, "Bo Lind"), change(namespace, "1", 2019, "Ana Berg")
    messages = to_binary_event(newer), to_binary_event(older), to_binary_event(older), to_structured_event(older)
    receipts = [post(service, message.headers, message.body).json()["receipts"][0] for message in messages]
    assert [(receipt["source"], receipt["id"], receipt["status"]) for receipt in receipts] == [
        (SOURCE, "2", "recorded"),
        (SOURCE, "1", "recorded"),
        (SOURCE, "1", "duplicate"),
        (SOURCE, "1", "duplicate"),
    ]
    (fact,) = service.client.facts("Norrail", namespace=namespace).facts
    assert (fact.object, fact.valid_from) == ("Bo Lind", "2024-03-01T00:00:00Z")


@pytest.mark.parametrize("missing", ["id", "source", "specversion"])
def test_a_binary_event_without_a_required_header_is_refused_by_name(service, namespace, missing):
    message = to_binary_event(change(namespace, "1", 2019, "Ana Berg"))
    del message.headers[f"ce-{missing}"]
    assert f"{missing}: is required" in post(service, message.headers, message.body).text
    assert not service.client.facts("Norrail", namespace=namespace).facts
