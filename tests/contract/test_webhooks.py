import pytest

from ripplewire.webhooks.courier import PAUSES, Courier, signature
from ripplewire.webhooks.receivers import WebhookSettings, configured_receivers
from ripplewire_producers.errors import InvalidInput, Unavailable
from ripplewire_producers.moments import now_micros
from support.watching import Clock, Desk
from support.webhook_receiver import SECRET, WebhookReceiver


@pytest.fixture
def hook():
    receiver = WebhookReceiver()
    yield receiver
    receiver.close()


@pytest.fixture
def post(ledger, hook, monkeypatch):
    """Makes a desk with a watch, and a courier for the receiver."""

    def set_up(**settings):
        receivers = configured_receivers(WebhookSettings(urls=hook.url, secret=SECRET, **settings))
        desk = Desk(ledger, Clock(monkeypatch), receivers=receivers)
        desk.record("Acme", "CEO", "Ann")
        desk.watch("Acme > CEO")
        return desk, Courier(ledger, desk.outbox, receivers[0], "one")

    return set_up


def change(desk, name):
    desk.record("Acme", "CEO", name)
    desk.settle()


def test_the_signature_is_that_of_the_specifications_example():
    settings = WebhookSettings(urls="https://example.com", secret="whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    secrets = configured_receivers(settings)[0].secrets
    signed = signature(secrets, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, '{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"urls": "example.com/hook", "secret": SECRET}, "URLS"),
        ({"urls": "https://example.com:port/", "secret": SECRET}, "URLS"),
        ({"urls": "https://example.com"}, "SECRET"),
        ({"urls": "https://example.com", "secret": "whsec_c2hvcnQ="}, "SECRET"),
        ({"urls": "https://example.com", "secret": SECRET, "events": "changes"}, "EVENTS"),
    ],
)
def test_a_mistaken_setting_is_named(settings, named):
    with pytest.raises(InvalidInput, match=f"RIPPLEWIRE_WEBHOOK_{named}"):
        configured_receivers(WebhookSettings(**settings))


def test_changes_arrive_signed_and_in_order_and_only_once_with_two_workers(post, hook, ledger):
    desk, courier = post()
    other = Courier(ledger, desk.outbox, courier._receiver, "two")
    change(desk, "Bob")
    change(desk, "Zoë")
    for sender in (courier, other, courier):
        sender.step()
    assert [(r.is_signed, r.body["type"], r.body["data"]["new"]) for r in hook.received] == [
        (True, "watch.changed", "Bob"),
        (True, "watch.changed", "Zoë"),
    ]
    assert "private-token" not in str(desk.outbox.newest(None, 10))


def test_a_retry_keeps_its_id_obeys_retry_after_and_follows_no_redirect(post, hook):
    desk, courier = post()
    hook.replies = [(503, {"Retry-After": "100"}), (307, {"Location": "/elsewhere"})]
    change(desk, "Bob")
    courier.step()
    with pytest.raises(Unavailable, match="503"):
        courier.details()
    for seconds, sent in ((60, 1), (60, 2), (60, 3), (9_000, 3)):
        desk.clock.advance(seconds)
        courier.step()
        assert len(hook.received) == sent
    assert len({(r.id, r.path, r.is_signed) for r in hook.received}) == 1
    assert [(d.status, d.attempts) for d in desk.outbox.newest(None, 10)] == [("delivered", 3)]


def test_a_message_that_runs_out_of_attempts_is_kept_as_failed(post, hook):
    desk, courier = post()
    hook.close()
    change(desk, "Bob")
    for pause in (0, *PAUSES):
        desk.clock.advance(pause)
        courier.step()
    [delivery] = desk.outbox.newest("failed", 10)
    assert delivery.problem.startswith("ConnectError")


def test_410_stops_a_receiver_until_the_operator_retries(post, hook):
    desk, courier = post()
    hook.replies = [(410, {})]
    for name in ("Bob", "Cy"):
        change(desk, name)
        courier.step()
    assert (len(hook.received), desk.outbox.counts()["failed"]) == (1, 2)
    assert desk.outbox.retry() == 2
    courier.step()
    assert [r.body["data"]["new"] for r in hook.received[1:]] == ["Bob", "Cy"]


def test_edits_go_out_from_when_they_are_first_wanted_and_only_for_the_chosen_namespaces(post, hook):
    desk, courier = post(events="edit", namespaces="default")
    courier.step()
    desk.record("Acme", "CEO", "Cy", namespace="elsewhere")
    change(desk, "Bob")
    while courier.step():
        pass
    assert [(r.body["type"], r.body["data"]["event"]["object"]) for r in hook.received] == [("edit.recorded", "Bob")]


def test_retention_forgets_settled_deliveries_and_keeps_those_still_to_send(post):
    desk, courier = post()
    change(desk, "Bob")
    before_delivery = now_micros()
    courier.step()
    change(desk, "Cy")
    assert desk.outbox.forget_settled_before(before_delivery) == 0
    assert desk.outbox.forget_settled_before(now_micros()) == 1
    assert desk.outbox.counts() == {"pending": 1, "delivered": 0, "failed": 0}
