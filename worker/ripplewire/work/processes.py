"""Child processes that never outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence

_PR_SET_PDEATHSIG = 1
_PARENT = "RIPPLEWIRE_SUPERVISOR_PID"
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class Child:
    """Start it from a thread that lives as long as it should: Linux ties it to that thread."""

    def __init__(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], inherit: Sequence[int] = ()
    ) -> None:
        self.name = name
        self._command = command
        self._environment = {**os.environ, **environment, _PARENT: str(os.getpid())}
        self._inherit = inherit
        self.start()

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self._inherit,
            # Ctrl-C then reaches only the parent, which stops its children in order.
            process_group=0,
            preexec_fn=die_with_parent if _prctl else None,
        )

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None


def stop_all(children: Iterable[Child], grace_seconds: float = 10) -> None:
    running = [child.process for child in children if child.is_running]
    for process in running:
        process.terminate()
    deadline = time.monotonic() + grace_seconds
    for process in running:
        try:
            process.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def exit_if_orphaned() -> None:
    """For a supervised child, on systems that have no parent-death signal."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if not _prctl and (parent := os.environ.get(_PARENT)):
        threading.Thread(target=watch, args=[int(parent)], name="orphan-watch", daemon=True).start()


def die_with_parent() -> None:
    """On Linux, this process is killed when the thread that started it ends."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
