"""A run's folder: what it was asked to do, and each result so far. Running again carries on from there."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.file_lock import try_lock

R = TypeVar("R", bound=BaseModel)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._results = path / "results.jsonl"

    @contextmanager
    def claimed(self, run: Mapping[str, Any]) -> Iterator[None]:
        """Refuses a folder that another process is using, or that holds a different run."""
        described = try_lock(self.path / "run.json")
        if described is None:
            raise RipplewireError(f"another evaluation is running in {self.path}")
        with described:
            described.seek(0)
            try:
                earlier = json.loads(described.read() or "{}")
            except ValueError:
                raise RipplewireError(f"{described.name} is damaged; choose another folder with --out") from None
            if not earlier:
                if any(entry.name != "run.json" for entry in self.path.iterdir()):
                    Path(described.name).unlink()
                    raise RipplewireError(f"{self.path} is not empty; choose a new folder with --out")
                described.write(json.dumps(run, indent=2) + "\n")
                described.flush()
            elif changed := [name for name in run if run[name] != earlier.get(name)]:
                raise RipplewireError(
                    f"{self.path} holds a run with another {', '.join(changed)}; choose a new folder with --out"
                )
            yield

    def results(self, kind: type[R]) -> list[R]:
        """Drops a last line that a crash cut short, so that its question is asked again."""
        if not self._results.exists():
            return []
        whole, newline, _ = self._results.read_bytes().rpartition(b"\n")
        with self._results.open("r+b") as file:
            file.truncate(len(whole + newline))
        try:
            return [kind.model_validate_json(line) for line in whole.splitlines()]
        except ValidationError:
            raise RipplewireError(f"{self._results} is damaged; choose another folder with --out") from None

    def add(self, result: BaseModel) -> None:
        with self._results.open("a", encoding="utf-8") as file:
            file.write(result.model_dump_json(exclude_defaults=True) + "\n")

    def finish(self, summary: BaseModel) -> None:
        (self.path / "summary.json").write_text(summary.model_dump_json(indent=2) + "\n", encoding="utf-8")
