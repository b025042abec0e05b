"""Users who keep publishing, asking and watching, and who remember what the service accepted."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from faults.form import FORM
from ripplewire_producers import Publisher
from ripplewire_producers.errors import Unavailable

# Few keys, so that most events supersede another.
PEOPLE = ("Ada Lindqvist", "Bruno Okafor", "Chiara Mehta", "Dmitri Alvarez", "Esther Nakamura")
FIRMS = ("Oakmill", "Brightwater", "Corvane", "Dunlin")
NEWS = "Bo Lind is the CEO of Acme."
FROM_THE_LEDGER = {"strict": True, "options": {"planner": "words"}}
_PAUSE_SECONDS = 0.5
_ASKERS = 4


def question_about(person):
    return f"What is the city of the employer of {person}?"


class Load:
    """Sends a thing until it is accepted, and never again, so nothing that the service loses is made good."""

    def __init__(self, cluster, namespace):
        self.namespace = namespace
        self.events = {}  # by id
        self.questions = {}  # by id
        self.reports = set()  # of ids
        self.watches = {}  # by id
        self._cluster = cluster
        self._numbers = itertools.count()
        self._random = random.Random(namespace)
        self._awaited = {}  # by asker
        self._stopping = threading.Event()
        self._abandoned = False
        self._publisher = Publisher(cluster.redis_server.url)
        self._threads = ThreadPoolExecutor(3)
        first = [self._event(person, "employer", FIRMS[0]) for person in PEOPLE]
        first += [self._event(firm, "city", "Lyon") for firm in FIRMS]
        cluster.client.publish(first, wait=True)
        self.events.update({event["id"]: event for event in first})
        self.standing_watch = self.watch(question_about(PEOPLE[0]), **FROM_THE_LEDGER)
        self._users = [self._threads.submit(self._repeat, act) for act in (self._post, self._publish, self._ask)]

    def stop(self):
        """Returns once what was being sent is accepted, and raises whatever went wrong for a user."""
        self._stopping.set()
        for user in self._users:
            user.result(120)

    def close(self):
        self._abandoned = True
        self._stopping.set()
        self._threads.shutdown()
        self._publisher.close()

    def publish(self, subject, relation, value):
        """One event of the scenario's own, which is checked with the rest. Returns its id."""
        event = self._event(subject, relation, value)
        self._deliver(lambda: self._call("POST", "/v1/events", [event]))
        self.events[event["id"]] = event
        return event["id"]

    def ask(self, question, **how):
        """Returns its id."""
        question_id = f"{self.namespace}-{next(self._numbers)}"
        request = {"question": question, "namespace": self.namespace, **how}
        self._deliver(lambda: self._call("PUT", "/v1/questions", {"questions": {question_id: request}}))
        self.questions[question_id] = request
        return question_id

    def ask_the_ledger(self):
        """Two stored hops, which need neither the index nor the model."""
        return self.ask(question_about(self._random.choice(PEOPLE)), **FROM_THE_LEDGER)

    def ask_the_model(self):
        """This strategy searches the index and calls the model every time."""
        return self.ask(question_about(self._random.choice(PEOPLE)), strategy="ike")

    def report(self, text=NEWS):
        """Returns its id."""
        request = {"text": text, "namespace": self.namespace, "id": f"story-{next(self._numbers)}"}
        report_id = self._deliver(lambda: self._call("POST", "/v1/reports", request))["id"]
        self.reports.add(report_id)
        return report_id

    def watch(self, question, **how):
        """Returns its id."""
        request = {"question": question, "namespace": self.namespace, **how}
        watch_id = self._deliver(lambda: self._call("POST", "/v1/watches?wait=false", request))["id"]
        self.watches[watch_id] = request
        return watch_id

    def watch_the_model(self):
        return self.watch(question_about(PEOPLE[1]), strategy="ike")

    def _repeat(self, act):
        while not self._stopping.wait(_PAUSE_SECONDS):
            act()

    def _post(self):
        self._send_events(lambda batch: self._call("POST", "/v1/events", batch))

    def _publish(self):
        self._send_events(self._publisher.publish)

    def _ask(self):
        """Askers wait for their answers, so a slow machine gets fewer questions instead of an endless queue."""
        asker = self._random.randrange(_ASKERS)
        if asker not in self._awaited or self._is_finished(self._awaited[asker]):
            self._awaited[asker] = self.ask_the_model() if asker % 2 else self.ask_the_ledger()

    def _is_finished(self, question_id):
        reply = self._deliver(lambda: self._call("GET", f"/v1/questions/{question_id}", None))
        return reply["status"] not in ("queued", "running")

    def _send_events(self, send):
        batch = [self._edit() for _ in range(round(FORM.events_a_second * _PAUSE_SECONDS / 2))]
        self._deliver(lambda: send(batch))
        self.events.update({event["id"]: event for event in batch})

    def _edit(self):
        if self._random.random() < 0.5:
            return self._event(self._random.choice(PEOPLE), "employer", self._random.choice(FIRMS))
        return self._event(self._random.choice(FIRMS), "city", f"Town {self._random.randrange(100)}")

    def _event(self, subject, relation, value):
        identity = {"namespace": self.namespace, "id": f"event-{next(self._numbers):07}"}
        return {**identity, "subject": subject, "relation": relation, "object": value}

    def _call(self, method, path, body):
        response = self._cluster.client.http.request(method, path, json=body)
        if response.status_code == 503:
            raise Unavailable(response.text)
        assert response.is_success, f"{method} {path} answered {response.status_code}: {response.text}"
        return response.json()

    def _deliver(self, send):
        pause = threading.Event()
        while True:
            try:
                return send()
            except (Unavailable, httpx.TransportError):
                if self._abandoned:
                    raise
                pause.wait(_PAUSE_SECONDS)
