"""The watch worker's parts, stepped by hand, with a clock that tests can move.

Questions are written as chains, such as "Acme > CEO > born" or "Ann < CEO", or as queries in JSON.
"""

import re
import threading
import time
from datetime import UTC, datetime, timedelta

from ripplewire.answering.querying.executor import run_query
from ripplewire.questions.queue import QuestionQueue
from ripplewire.watching.follower import Follower
from ripplewire.watching.impact import impact_of
from ripplewire.watching.refresher import Refresher
from ripplewire.watching.schedule import Schedule
from ripplewire.watching.watches import Watches
from ripplewire.webhooks.outbox import Outbox
from ripplewire.work.quarantine import Quarantine
from ripplewire.work.runner import Kind, Runner
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import QuestionRequest
from ripplewire_producers.submissions import new_id
from support.queries import fact, query

DAY = 86_400


class Clock:
    def __init__(self, monkeypatch):
        real, self._ahead = time.time_ns, 0
        monkeypatch.setattr(time, "time_ns", lambda: real() + self._ahead)
        # Stamps never go back, so later tests would otherwise stamp their events in this test's future.
        monkeypatch.setattr("ripplewire_producers.submissions._last_stamp", 0)

    def advance(self, seconds):
        self._ahead += int(seconds * 1e9)


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def random_event(chance, recorded):
    names, relations = "ABCD", ("r", "s", "t")
    kind = chance.random()
    if kind < 0.2 and recorded:
        return {"op": "retract", "target": {"id": chance.choice(recorded)}}
    if kind < 0.3:
        sides, pool = chance.choice(
            [(("subject", "object"), names), (("subject_id", "object_id"), "123"), (("relation", "object"), relations)]
        )
        return {"op": "alias", **dict(zip(sides, chance.sample(pool, 2), strict=True))}
    event = {"op": chance.choice(["set", "set", "add", "end"]), "relation": chance.choice(relations)}
    for side in ("subject", "object"):
        style = chance.random()
        event |= {side: chance.choice(names)} if style < 0.95 else {}
        event |= {f"{side}_id": chance.choice("123")} if style > 0.85 else {}
    if chance.random() < 0.3:
        start = chance.uniform(-5, 20)
        event["valid_from"] = in_days(start)
        event |= {"valid_to": in_days(start + chance.uniform(1, 10))} if event["op"] != "end" else {}
    return event


def random_ruled_event(chance, recorded):
    """Now and then a rule; and two sources, one of which a rule may rank."""
    event = random_event(chance, recorded)
    if chance.random() < 0.15:
        relation, other = chance.choice("rst"), chance.choice("rst")
        rules = [
            {"relation": relation, "values": chance.choice(["one", "many"])},
            *[{"relation": relation, "inverse": other}] * 3,
            {"for_source": "wire", "rank": chance.choice([-1, 0, 1])},
        ]
        return {"op": "rule", **chance.choice(rules)}
    return event | {"source": "wire"} if "target" not in event and chance.random() < 0.3 else event


def walk_chain(snapshot, request):
    if request.question.startswith("{"):
        return run_query(snapshot, Query.model_validate_json(request.question))
    start, *rest = re.split(r" ([<>]) ", request.question)
    patterns = []
    for arrow, relation in zip(rest[::2], rest[1::2], strict=True):
        end = f"?{len(patterns)}"
        patterns.append(fact(start, relation, end) if arrow == ">" else fact(end, relation, start))
        start = end
    return run_query(snapshot, query(start, *patterns))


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
        request = QuestionRequest(question=question, **fields)
        snapshot = self.ledger.snapshot(self.namespace, request.at, request.known_at, request.position)
        answer, reads, _ = walk_chain(snapshot, request)
        return self.store(question, answer, [read._asdict() for read in reads], **fields)

    def store(self, question, answer, reads, **fields):
        """As an answer worker would, through the queue of questions."""
        queue = QuestionQueue(self.ledger.database, 1_000)
        queue.submit([QuestionRequest(question=question, namespace=self.namespace, **fields)])
        claimed = queue.claim(new_id())
        queue.finish(claimed, answer, reads)
        return claimed.id

    def impact(self, event_id, limit=100, cursor=None):
        event = self.ledger.snapshot(self.namespace).log.by_identity("default", event_id)
        return impact_of(self.ledger, event, limit, cursor)

    def _ask(self, snapshot, request):
        self.asked.append(request.question)
        outcome = walk_chain(snapshot, request)
        self.while_answering()
        return outcome
