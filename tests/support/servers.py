"""Real Redis, PostgreSQL and PgBouncer servers, started on loopback for the tests."""

import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from ripplewire.operations.private_redis import find_redis_server
from support.waiting import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RedisServer:
    def __init__(self, folder, *more_flags):
        self.folder = folder
        self._more_flags = more_flags
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.folder), "--save", ""]
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        self.process = subprocess.Popen(
            [find_redis_server(), *flags, *durable, *self._more_flags], stdout=subprocess.DEVNULL
        )
        eventually(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.RedisError:
            return False


class MovingAddress:
    """A port that leads new connections to `target_port` and leaves open ones be, as a changed DNS name does."""

    def __init__(self, target_port):
        self.target_port = target_port
        owner = self

        class Forwarder(socketserver.BaseRequestHandler):
            def handle(self):
                with socket.create_connection(("127.0.0.1", owner.target_port)) as target, suppress(OSError):
                    other = {self.request: target, target: self.request}
                    while data := (ready := select.select(list(other), [], [])[0][0]).recv(65_536):
                        other[ready].sendall(data)

        class Server(socketserver.ThreadingTCPServer):
            daemon_threads = True

        self._server = Server(("127.0.0.1", 0), Forwarder)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def postgres_programs():
    """The folder that holds initdb. Debian keeps it off the PATH."""
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), Path(sys.prefix) / "postgres/bin"]
    initdb = shutil.which("initdb", path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    assert initdb, "PostgreSQL is not installed; `make test` installs it"
    return Path(initdb).resolve().parent


class PostgresServer:
    def __init__(self):
        self.port = free_port()
        self.programs = postgres_programs()
        # PostgreSQL refuses to run as root, and pytest's folders are closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="ripplewire-postgres-"))
        self._as_user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._as_user:
            shutil.chown(self.folder, "nobody")
        initdb = [self.programs / "initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([*initdb, "data"], cwd=self.folder, check=True, capture_output=True, **self._as_user)
        self.start()

    def start(self):
        flags = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", "max_connections=200"]
        self.process = subprocess.Popen(
            [self.programs / "postgres", *flags], cwd=self.folder, stderr=subprocess.DEVNULL, **self._as_user
        )
        eventually(self._answers)

    def stop(self):
        """As a crash does: connections are dropped, and the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            assert self.process.poll() is None, "PostgreSQL stopped while starting"
            return False
        return True


class PgBouncer:
    """In transaction mode, and by default with one session that all its clients share."""

    def __init__(self, postgres, sessions=1):
        folders = [os.environ["PATH"], "/usr/sbin", str(Path(sys.prefix) / "pgbouncer/bin")]
        program = shutil.which("pgbouncer", path=os.pathsep.join(folders))
        assert program, "PgBouncer is not installed; `make test` installs it"
        self.port = free_port()
        settings = postgres.folder / f"pgbouncer-{self.port}.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {sessions}\n"
        )
        settings.chmod(0o644)
        self.process = subprocess.Popen([program, settings], stderr=subprocess.DEVNULL, **postgres._as_user)
        eventually(self._answers)

    def close(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, "PgBouncer stopped while starting"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0
