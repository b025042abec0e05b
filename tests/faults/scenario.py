"""The steps that the scenarios share."""

import threading
import time
from contextlib import contextmanager

import psycopg

from faults import promises
from faults.cluster import scripted_reply
from faults.form import FORM, eventually
from faults.load import FIRMS, PEOPLE
from ripplewire.ingest.consumer import GROUP
from ripplewire.ledger.recording import APPEND_LOCK
from ripplewire_producers.stream import STREAM


class Scenario:
    def __init__(self, cluster, load):
        self.cluster = cluster
        self.load = load
        self.recovery = {}  # seconds, by kind of work
        self._deaths_before = cluster.deaths.copy()

    @property
    def deaths(self):
        return self.cluster.deaths - self._deaths_before

    @contextmanager
    def events_in_flight(self):
        """Inside, ingest workers hold entries that they have read and cannot commit."""
        with psycopg.connect(self.cluster.database_url, autocommit=True) as connection:
            connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [APPEND_LOCK])
            eventually(lambda: self.cluster.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
            assert self.cluster.redis.xpending(STREAM, GROUP)["pending"]
            yield

    @contextmanager
    def index_write_in_flight(self):
        """Inside, Qdrant has applied a write, and the index worker has not heard so."""
        with Gate() as gate:

            def around(route, serve):
                outcome = serve()
                if route == "POST /points/batch":
                    gate.hold()
                return outcome

            self.cluster.qdrant.around = around
            eventually(gate.is_holding)
            yield

    @contextmanager
    def search_in_flight(self):
        """Inside, an index worker is searching on behalf of a question."""
        with Gate() as gate:

            def around(route, serve):
                if route == "POST /points/query":
                    gate.hold()
                return serve()

            self.cluster.qdrant.around = around
            self.load.ask_the_model()
            eventually(gate.is_holding)
            yield

    @contextmanager
    def items_in_flight(self):
        """Inside, workers hold a question, a report and a watch, and wait for the model. Gives their ids."""
        load = self.load
        held = (
            "SELECT id FROM questions WHERE id = %s AND status = 'running' "
            "UNION SELECT id FROM reports WHERE id = %s AND status = 'running' "
            "UNION SELECT id FROM watches WHERE id = %s AND claim IS NOT NULL"
        )
        with Gate() as gate:
            self.cluster.model.reply = lambda body: gate.hold() or scripted_reply(body)
            ids = load.ask_the_model(), load.report(), load.watch_the_model()
            eventually(lambda: gate.is_holding() and len(self.cluster.sql(held, *ids)) == len(ids))
            yield ids

    def let_the_outage_last(self, share=1.0):
        """The length of an outage is part of the fault, so this is the suite's only wait by the clock."""
        time.sleep(FORM.outage_seconds * share)

    def ingest_goes_on(self):
        event_id = self.load.publish("Lighthouse", "keeper", "Ines Duarte")
        eventually(lambda: not promises.unrecorded(self.cluster, self.load, [event_id]))

    def recovers(self):
        """Call as the fault ends. Times how long each kind of work takes to clear all that waits, and one more."""
        cluster, load, began = self.cluster, self.load, time.monotonic()
        load.publish("Lighthouse", "keeper", "Tomas Reyes")
        events = list(load.events)
        load.ask_the_model()
        questions = list(load.questions)
        load.report()
        watched = load.publish(PEOPLE[0], "employer", FIRMS[0])
        position = None

        def note_progress():
            nonlocal position
            if position is None and not promises.unrecorded(cluster, load, events):
                position = promises.head(cluster)
            done = {
                "ingest": position is not None,
                "index": position is not None and promises.index_position(cluster) >= position,
                "answer": not promises.unfinished(cluster, load, questions),
                "extract": not promises.unread(cluster, load.reports),
                "watch": promises.has_seen(cluster, load, watched),
            }
            self.recovery = {kind: time.monotonic() - began for kind in done if done[kind]} | self.recovery
            return len(self.recovery) == len(done)

        eventually(note_progress)
        promises.check_all(cluster, load)


class Gate:
    """`hold` blocks its callers until the `with` block ends."""

    def __init__(self):
        self._reached, self._open = threading.Event(), threading.Event()
        self.is_holding = self._reached.is_set

    def hold(self):
        self._reached.set()
        self._open.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open.set()
