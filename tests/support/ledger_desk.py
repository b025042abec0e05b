"""One namespace of a ledger, with short verbs."""

from ripplewire.ledger.reads import diff_page, facts_of, history_page
from ripplewire.ledger.topics import Topic


class Desk:
    def __init__(self, ledger, namespace="default"):
        self.ledger, self.namespace = ledger, namespace

    def publish(self, *events):
        receipts = self.ledger.record({"namespace": self.namespace} | event for event in events)
        self.ledger.explain(receipts)
        return receipts

    def read(self, subject="Acme", subject_id=None, relation="CEO", **clocks):
        return facts_of(self.ledger.snapshot(self.namespace, **clocks), subject, subject_id, relation, True)

    def values(self, *arguments, **more):
        return [fact.object for fact in self.read(*arguments, **more).facts]

    def history(self, relation="CEO", source=None, limit=100, cursor=None, subject="Acme"):
        snapshot = self.ledger.snapshot(self.namespace)
        return history_page(self.ledger, snapshot, subject, None, relation, source, limit, cursor)

    def diff(self, since, until=None, clock="valid", source=None, limit=100, cursor=None):
        return diff_page(self.ledger, self.namespace, since, until, clock, Topic(source=source), limit, cursor)


def ceo(name, **fields):
    return {"subject": "Acme", "relation": "CEO", "object": name, **fields}
