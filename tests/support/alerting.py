"""A desk with a named receiver, whose alerts are raised and sent on demand."""

from ripplewire.watching.subscriptions import Subscriptions
from ripplewire.webhooks.dispatcher import Dispatcher
from ripplewire.webhooks.registry import Registry
from ripplewire_producers.alerts import ReceiverRequest, SubscriptionRequest
from support.webhook_receiver import SECRET, WebhookReceiver


class Post:
    def __init__(self, desk):
        self.desk, self.hook = desk, WebhookReceiver()
        self.registry, self.subscriptions = Registry(desk.ledger.database), Subscriptions(desk.ledger)
        self.dispatcher = Dispatcher(desk.ledger, desk.outbox, "one")
        self.name_receiver()

    def name_receiver(self, **fields):
        self.registry.put("desk", ReceiverRequest(url=self.hook.url, secret=SECRET, **fields))

    def subscribe(self, **fields):
        return self.subscriptions.create(SubscriptionRequest(receiver="desk", **fields))

    def deliver(self):
        self.desk.settle()
        for _ in range(2):  # A step that sent something may have left more.
            while self.dispatcher.step():
                pass

    def told(self):
        """What arrived since the last call, each change in a line."""
        start = len(self.hook.received)
        self.deliver()
        return [line for message in self.hook.received[start:] for line in _lines(message.body["data"])]


def _lines(data):
    if "watch_id" in data:
        yield f"{data['old']} -> {data['new']}"
    for change in data.get("changes") or data.get("changes_at_its_date", ()):
        old, new = (", ".join(fact["object"] for fact in change[side]) for side in ("old", "new"))
        yield f"{change['subject']} > {change['relation']}: {old} -> {new}"
