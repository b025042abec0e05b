"""Optimizing a copy of an Edge shard in another process, since that call stops every thread of its own for minutes."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import qdrant_edge as edge

from ripplewire.index.store import PointId
from ripplewire.work.processes import die_with_parent

_PREFIX = "optimizing-"


class Optimization:
    def __init__(self, shard: Path) -> None:
        """The shard must be flushed, and not written to until this returns."""
        self.scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=shard.parent))
        self.copy = self.scratch / "shard"
        self.written_since: set[PointId] = set()
        try:
            shutil.copytree(shard, self.copy)
            command = [sys.executable, "-P", "-m", __name__, str(self.copy), str(os.getpid())]
            self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        except OSError:
            shutil.rmtree(self.scratch)
            raise

    def exit_status(self) -> int | None:
        """None while it runs."""
        return self._child.poll()

    def discard(self) -> None:
        self._child.kill()
        self._child.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)


def remove_leftovers(folder: Path) -> None:
    for scratch in folder.glob(f"{_PREFIX}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _optimize(folder: str, parent: int) -> None:
    die_with_parent()
    if os.getppid() == parent:
        os.nice(10)
        copy = edge.EdgeShard.load(folder)
        copy.optimize()
        copy.close()


if __name__ == "__main__":
    _optimize(sys.argv[1], int(sys.argv[2]))
