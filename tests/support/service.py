"""The real `ripplewire` command, and the service that `ripplewire up` runs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from ripplewire_producers import Client
from support.servers import free_port
from support.waiting import eventually

PROGRAM = str(Path(sys.executable).with_name("ripplewire"))


def environment(**settings):
    """This process's environment, with only the given Ripplewire settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RIPPLEWIRE_")}
    return inherited | {f"RIPPLEWIRE_{name.upper()}": str(value) for name, value in settings.items()}


def run(*arguments, status=0, input=None, **settings):
    """Run the command to its end, and check its exit status."""
    command = [PROGRAM, *map(str, arguments)]
    done = subprocess.run(
        command, env=environment(**settings), input=input or "", capture_output=True, text=True, timeout=600
    )
    assert done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done


class RunningService:
    def __init__(self, home, **settings):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.log = self.home / "test.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"home": self.home, "port": self.port, "url": self.url, **settings}
        self.client = Client(self.url)
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([PROGRAM, "up"], env=environment(**self.settings), stdout=log, stderr=log)
        eventually(lambda: "Ripplewire is up" in self.log.read_text() or self.process.poll() is not None, 180)
        assert self.process.poll() is None, self.log.read_text()

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait(60)

    def run(self, *arguments, **options):
        return run(*arguments, **self.settings | options)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.client.close()
