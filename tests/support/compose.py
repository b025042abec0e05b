"""The services of deploy/compose.yaml as plain processes: the same commands and settings, at loopback addresses."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import yaml
from psycopg import sql

from ripplewire.operations.private_redis import find_redis_server
from support.model_server import ModelServer
from support.qdrant_server import QdrantServer
from support.servers import PostgresServer, free_port
from support.service import environment
from support.waiting import eventually

DEPLOY = Path(__file__).parents[2] / "deploy"
_VARIABLE = re.compile(r"\$\{(\w+):([?-])([^}]*)\}")


def compose_services(variables):
    def value(match):
        name, kind, default = match.groups()
        return variables[name] if kind == "?" else variables.get(name, default)

    return yaml.safe_load(_VARIABLE.sub(value, (DEPLOY / "compose.yaml").read_text()))["services"]


class PlainCompose:
    """Qdrant and vLLM are stand-ins."""

    def __init__(self, folder):
        subprocess.run([DEPLOY / "new-secrets", folder / ".env"], check=True, capture_output=True)
        self.secrets = dict(line.split("=") for line in (folder / ".env").read_text().split())
        self.services = compose_services(self.secrets)
        self.processes = {}
        self._folder = folder
        self._cleanup = ExitStack()

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def is_healthy(self, name):
        form, *words = self.services[name]["healthcheck"]["test"]
        return self.run(name, ["sh", "-c", *words] if form == "CMD-SHELL" else words).returncode == 0

    def run(self, name, command=None):
        return subprocess.run(**self._launching(name, command), capture_output=True, text=True, timeout=300)

    def setting(self, name):
        return self._local(self.services["api"]["environment"][name])

    def _start(self):
        cleanup = self._cleanup
        self._postgres = _ConfiguredPostgres(self.services["postgres"])
        cleanup.callback(self._postgres.remove)
        qdrant_key = self.services["qdrant"]["environment"]["QDRANT__SERVICE__API_KEY"]
        self.qdrant = cleanup.enter_context(closing(QdrantServer(qdrant_key)))
        self.model = cleanup.enter_context(closing(ModelServer()))
        self._ports = {"5432": self._postgres.port, "6379": free_port(), "8765": free_port()}
        self.url = f"http://127.0.0.1:{self._ports['8765']}"

        self._spawn("redis", "--bind", "127.0.0.1", "--port", "6379", "--dir", str(self._folder))
        eventually(lambda: self.is_healthy("redis") and self.is_healthy("postgres"))
        migration = self.run("migrate")
        assert migration.returncode == 0, migration.stderr
        for name, service in self.services.items():
            if service.get("command", [""])[0] == "ripplewire":
                self._spawn(name)

    def _spawn(self, name, *more):
        with (self._folder / f"{name}.log").open("w") as log:
            launching = self._launching(name, [*self.services[name]["command"], *more])
            process = self.processes[name] = subprocess.Popen(**launching, stdout=log, stderr=log)
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)

    def _launching(self, name, command):
        service = self.services[name]
        folders = (Path(sys.executable).parent, self._postgres.programs, Path(find_redis_server()).parent)
        path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
        variables = {key: self._local(value) for key, value in service["environment"].items()}
        return {
            "args": [self._local(word) for word in command or service["command"]],
            "env": environment(home=self._folder) | variables | {"PATH": path},
            "cwd": DEPLOY,
        }

    def _local(self, text):
        text = text.replace("http://qdrant:6333", self.qdrant.url).replace("http://vllm:8000/v1", self.model.url)
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|^0\.0\.0\.0$", "127.0.0.1", text)
        return re.sub(r"\b(5432|6379|8765)\b", lambda port: str(self._ports[port[0]]), text)


class _ConfiguredPostgres(PostgresServer):
    """Does what the image does on its first start."""

    def __init__(self, service):
        self._service = service
        super().__init__()
        user, password = (service["environment"][name] for name in ("POSTGRES_USER", "POSTGRES_PASSWORD"))
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE USER {} PASSWORD {}").format(sql.Identifier(user), password))
            connection.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(sql.Identifier(user)))

    def start(self):
        _, *flags = self._service["command"]
        assert set(flags[::2]) == {"-c"}
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.writelines(f"{setting}\n" for setting in flags[1::2])
        rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder / "data/pg_hba.conf").write_text(rules)
        super().start()
