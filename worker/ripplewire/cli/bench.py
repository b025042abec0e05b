"""`ripplewire bench`."""

import tempfile
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from ripplewire.cli.options import AsJson
from ripplewire.cli.output import complain, print_json, say
from ripplewire.cli.run import stop_on_signals
from ripplewire_producers.errors import InvalidInput, RipplewireError

app = typer.Typer()

_BENCHMARKS = {
    "ingest": "ingest:throughput",
    "publish": "load:publishing",
    "latency": "ingest:latency",
    "read": "ingest:reading",
    "versions": "ingest:versions",
    "growth": "ingest:growth",
    "index": "indexing:measure",
    "searchable": "load:searchable",
    "roster": "indexing:roster",
    "search": "searching:measure",
    "cached": "questions:cached",
    "crowded": "load:crowded",
    "watches": "watches:measure",
    "snapshots": "snapshots:measure",
    "costs": "costs:reads",
    "undo": "costs:undoing",
    "streams": "streams:idle",
    "questions": "questions:queued",
}


@app.command(epilog="Example: ripplewire bench ingest latency")
def bench(
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(_BENCHMARKS)}. Default: all.")] = None,
    scale: Annotated[float, typer.Option(min=0.0001, help="Multiplies the size of each run.")] = 1.0,
    as_json: AsJson = False,
) -> None:
    """Measure speed against baselines, in a temporary folder. `questions` needs RIPPLEWIRE_LLM_URL."""
    if unknown := [name for name in names or () if name not in _BENCHMARKS]:
        raise InvalidInput(None, f"{unknown[0]!r} is not a benchmark; choose from {', '.join(_BENCHMARKS)}")
    from ripplewire.logs import configure_logging
    from ripplewire.settings import keep_only_model_settings, load_settings

    configure_logging("error")
    keep_only_model_settings()
    stop_on_signals()
    chosen = names or [name for name in _BENCHMARKS if name != "questions" or load_settings().llm_url]
    results = {}
    for name in chosen:
        try:
            results[name] = _run(name, scale)
        except RipplewireError as error:
            complain(f"{name}: {error}")
            continue
        if not as_json:
            say((name, "bold"))
            for label, value in results[name].items():
                say(f"  {label:<48} {value:>10,.{0 if value >= 100 or value == int(value) else 2}f}")
    if as_json:
        print_json(results)
    raise typer.Exit(0 if results.keys() == set(chosen) else 1)


def _run(name: str, scale: float) -> dict[str, float]:
    from ripplewire.operations.private_redis import PrivateRedis

    with (
        tempfile.TemporaryDirectory(prefix="ripplewire-bench-") as folder,
        closing(PrivateRedis(Path(folder, "redis"))) as redis,
    ):
        return dict(resolve_name(f"ripplewire.measuring.bench.{_BENCHMARKS[name]}")(Path(folder), redis.url, scale))
