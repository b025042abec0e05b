"""The watch worker's parts, stepped by hand, with a clock that tests can move.

Questions are written as chains, such as "Acme > CEO > born" or "Ann < CEO", and walked by the engine's own graph.
"""

import json
import re
import threading
import time

from ripplewire.answering.chains.graph import Graph, Step
from ripplewire.answering.outcome import KeyRead, Outcome
from ripplewire.questions.queue import QuestionQueue
from ripplewire.watching.follower import Follower
from ripplewire.watching.impact import impact_of
from ripplewire.watching.refresher import Refresher
from ripplewire.watching.schedule import Schedule
from ripplewire.watching.watches import Watches
from ripplewire.webhooks.outbox import Outbox
from ripplewire.work.quarantine import Quarantine
from ripplewire.work.runner import Kind, Runner
from ripplewire_producers.replies import Answer, QuestionRequest
from ripplewire_producers.submissions import new_id


class Clock:
    def __init__(self, monkeypatch):
        real, self._ahead = time.time_ns, 0
        monkeypatch.setattr(time, "time_ns", lambda: real() + self._ahead)
        # Stamps never go back, so later tests would otherwise stamp their events in this test's future.
        monkeypatch.setattr("ripplewire_producers.submissions._last_stamp", 0)

    def advance(self, seconds):
        self._ahead += int(seconds * 1e9)


def walk_chain(snapshot, request):
    start, *rest = re.split(r" ([<>]) ", request.question)
    steps = [Step(relation, arrow == "<") for arrow, relation in zip(rest[::2], rest[1::2], strict=True)]
    walk = Graph(snapshot).walk(start, steps)
    reads = [KeyRead(entity.name, entity.id, step.relation, step.inverse) for entity, step, _ in walk.legs]
    status = "answered" if walk.values else "unknown" if walk.gaps else "vacant"
    if walk.ambiguity:
        status, walk.values = "ambiguous", []
        reads.append(KeyRead(walk.ambiguity.name, None, None))
    values = {"answers": walk.values, "answer": ", ".join(walk.values) or None}
    return Outcome(Answer(status=status, hops=walk.hops, position=snapshot.position, **values), reads)


class Desk:
    def __init__(self, ledger, clock, namespace="default", receivers=()):
        self.ledger, self.clock, self.namespace = ledger, clock, namespace
        self.watches = Watches(ledger)
        self.outbox = Outbox(ledger.database, receivers)
        self.schedule = Schedule(ledger.database, self.outbox)
        self.follower = Follower(ledger, self.schedule)
        refresher = Refresher(ledger, self.schedule, self._ask)
        kind = Kind("watch", self.schedule, refresher.attempt, refresher.fail, slots=1, model_seconds=300)
        self.runner = Runner(kind, Quarantine(), threading.Event())
        self.asked = []
        self.while_answering = lambda: None

    def record(self, subject=None, relation=None, object=None, **fields):
        event = {"subject": subject, "relation": relation, "object": object, "namespace": self.namespace, **fields}
        [receipt] = self.ledger.record([event])
        assert receipt.status == "recorded", receipt.reason
        return receipt.id

    def retract(self, event_id):
        return self.record(op="retract", target={"id": event_id})

    def watch(self, question, settle=True, **fields):
        [watch_id] = self.watches.create([QuestionRequest(question=question, namespace=self.namespace, **fields)])
        if settle:
            self.settle()
        return watch_id

    def follow(self):
        while self.follower.step():
            pass

    def settle(self, seconds=0):
        self.clock.advance(seconds)
        while True:
            self.follow()
            self.clock.advance(1)
            if not self.schedule.count_due():
                return
            self.runner.drain()

    def changes(self, watch_id):
        """Each as (old, new, the id of its cause)."""
        self.settle()
        return [(c.old, c.new, c.cause and c.cause.id) for c in self.watches.get(watch_id).changes]

    def ask(self, question, **fields):
        """As an answer worker would, through the queue of questions."""
        queue = QuestionQueue(self.ledger.database, 1_000)
        request = QuestionRequest(question=question, namespace=self.namespace, **fields)
        queue.submit([request])
        claimed = queue.claim(new_id())
        snapshot = self.ledger.snapshot(self.namespace, request.at, request.known_at, request.position)
        answer, reads, _ = walk_chain(snapshot, request)
        queue.finish(claimed, answer, json.loads(json.dumps([read._asdict() for read in reads])))
        return claimed.id

    def impact(self, event_id, limit=100, cursor=None):
        event = self.ledger.snapshot(self.namespace).log.by_identity("default", event_id)
        return impact_of(self.ledger, event, limit, cursor)

    def _ask(self, snapshot, request):
        self.asked.append(request.question)
        outcome = walk_chain(snapshot, request)
        self.while_answering()
        return outcome
