"""Several workers of each kind and the API, on PostgreSQL, Redis, and stand-ins for Qdrant and the model."""

import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import psycopg
import redis
from psycopg.rows import namedtuple_row

from faults.form import FORM, eventually
from faults.load import NEWS
from ripplewire.workers.roles import ROLES
from ripplewire_producers import Client
from support.judges import believing
from support.model_server import ModelServer
from support.qdrant_server import QdrantServer
from support.servers import PostgresServer, RedisServer, free_port
from support.service import environment, run

COLLECTION = "faults"
MODEL_REPLY = "Scripted Reply"


def scripted_reply(body):
    asked = body["messages"][-1]["content"]
    is_news = NEWS in asked or asked.startswith("Attribute:")
    return believing(NEWS, facts="Acme | CEO | Bo Lind")(body) if is_news else MODEL_REPLY


class FallibleModel(ModelServer):
    def __init__(self):
        super().__init__()
        self._server.verify_request = lambda *_: not self.is_down

    def reset(self):
        super().reset()
        self.is_down = False
        self.reply = scripted_reply


class Cluster:
    """Restarts any process that ends, as Compose and Kubernetes do, and counts it in `deaths` by its roles."""

    def __init__(self, folder):
        self.folder = folder
        self.deaths = Counter()
        self._processes = {}
        self._supervising = threading.RLock()
        self._closed = threading.Event()
        self._cleanup = ExitStack()

    def start(self):
        cleanup = self._cleanup
        self.postgres = PostgresServer()
        cleanup.callback(self.postgres.remove)
        self.redis_server = RedisServer(self.folder)
        cleanup.callback(self.redis_server.stop)
        self.qdrant = cleanup.enter_context(closing(QdrantServer()))
        self.model = cleanup.enter_context(closing(FallibleModel()))
        self.redis = cleanup.enter_context(redis.Redis.from_url(self.redis_server.url, protocol=2))
        self.database_url = self.postgres.new_database()
        self._connection = self._connect()
        port = free_port()
        self.client = cleanup.enter_context(Client(f"http://127.0.0.1:{port}"))
        self.settings = {
            "home": self.folder,
            "port": port,
            "database_url": self.database_url,
            "redis_url": self.redis_server.url,
            "qdrant_url": self.qdrant.url,
            "qdrant_collection": COLLECTION,
            "llm_url": self.model.url,
            "judge": "llm",
            "question_timeout": 30,
            "outage_patience": 600,
        }
        run("migrate", **self.settings)
        cleanup.callback(self._stop_all)
        for kind, count in {"api": 1, **FORM.workers}.items():
            for number in range(count):
                self._launch(kind, number)
        threading.Thread(target=self._supervise, daemon=True).start()
        self.wait_until_healthy()

    def close(self):
        self._cleanup.close()

    def sql(self, query, *parameters):
        try:
            return self._connection.execute(query, parameters or None).fetchall()
        except psycopg.OperationalError:  # The server was restarted.
            self._connection = self._connect()
            return self._connection.execute(query, parameters or None).fetchall()

    def status(self):
        """None while the API is away."""
        try:
            return self.client.http.get("/v1/status").json()
        except httpx.TransportError:
            return None

    def problem_of(self, part):
        return (status := self.status()) and status["health"][part]["problem"]

    def wait_until_healthy(self):
        eventually(self._is_whole)

    def pids(self, kind):
        with self._supervising:
            return [process.pid for (roles, _), process in self._processes.items() if kind in roles.split()]

    @contextmanager
    def killed(self, *kinds):
        """`kill -9` on every process that has one of these roles. They are restarted when the block ends."""
        with self._supervising:
            victims = [process for (roles, _), process in self._processes.items() if set(roles.split()) & set(kinds)]
            for process in victims:
                process.kill()
            for process in victims:
                process.wait()
            yield
            self._restart_the_dead()

    @contextmanager
    def trap(self, name, bait):
        """See launcher.py."""
        path = self.folder / name
        path.write_text(bait)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def mend(self):
        """Undo whatever a failed scenario left broken."""
        self.qdrant.reset()
        self.model.reset()
        for server in (self.postgres, self.redis_server):
            if server.process.poll() is not None:
                server.start()
        self.redis.config_set("maxmemory", 0)

    def _connect(self):
        connection = psycopg.connect(self.database_url, autocommit=True, row_factory=namedtuple_row)
        return self._cleanup.enter_context(closing(connection))

    def _launch(self, kind, number):
        arguments = ["serve"] if kind == "api" else ["worker", *kind.split()]
        command = [sys.executable, "-m", "faults.launcher", *arguments]
        with (self.folder / f"{kind.replace(' ', '+')}-{number}.log").open("a") as log:
            self._processes[kind, number] = subprocess.Popen(
                command, cwd=Path(__file__).parents[1], env=environment(**self.settings), stdout=log, stderr=log
            )

    def _supervise(self):
        while not self._closed.wait(0.1):
            self._restart_the_dead()

    def _restart_the_dead(self):
        with self._supervising:
            for (kind, number), process in self._processes.items():
                if process.poll() is not None and not self._closed.is_set():
                    self.deaths[kind] += 1
                    self._launch(kind, number)

    def _is_whole(self):
        """Every part is healthy, and each worker that runs now has reported."""
        status = self.status()
        reporting = {int(field.rpartition(b"-")[2]) for field in self.redis.hkeys("ripplewire:heartbeats")}
        workers = {pid for role in ROLES for pid in self.pids(role)}
        working = {part for part, health in status["health"].items() if health["ok"]} if status else set()
        return working >= {"database", "redis", "model", *ROLES} and workers <= reporting

    def _stop_all(self):
        self._closed.set()
        with self._supervising:
            for process in self._processes.values():
                process.kill()
                process.wait()
