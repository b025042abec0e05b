"""Commands that run the service, or one part of it."""

import signal
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplewire.cli.options import DatabaseUrl, Home
from ripplewire.cli.output import note
from ripplewire.workers.roles import ROLES
from ripplewire_producers.errors import InvalidInput

if TYPE_CHECKING:
    from ripplewire.settings import Settings

app = typer.Typer()

Port = Annotated[int | None, typer.Option(min=1, max=65535, help="Default: RIPPLEWIRE_PORT, else 8765.")]
Host = Annotated[str | None, typer.Option(help="The address to listen on. Default: loopback.")]
LlmUrl = Annotated[
    str | None, typer.Option(help="An OpenAI-compatible server, ending in /v1. Default: a model in-process.")
]
LlmModel = Annotated[str | None, typer.Option(help="The model's name.")]


@app.command(epilog="Example: ripplewire up --port 9000")
def up(
    port: Port = None,
    host: Host = None,
    home: Home = None,
    database_url: DatabaseUrl = None,
    llm_url: LlmUrl = None,
    llm_model: LlmModel = None,
) -> None:
    """Run the whole service on this machine, until Ctrl-C."""
    from ripplewire.workers.supervisor import Service

    settings = _start(port=port, host=host, home=home, database_url=database_url, llm_url=llm_url, llm_model=llm_model)
    stop_on_signals()
    try:
        with Service(settings) as service:
            note(f"Ripplewire is up at {service.url}, with its data in {settings.home}. Ctrl-C stops it.")
            while True:
                time.sleep(0.5)
                service.restart_the_dead()
    except KeyboardInterrupt:
        note("Stopped.")


@app.command(epilog="Example: ripplewire worker ingest")
def worker(
    roles: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(ROLES)}. Default: all.")] = None,
    home: Home = None,
) -> None:
    """Run one Celery worker."""
    if unknown := [role for role in roles or () if role not in ROLES]:
        raise InvalidInput(None, f"{unknown[0]!r} is not a role; choose from {', '.join(ROLES)}")
    from ripplewire.workers.worker import run_worker

    run_worker(_start(home=home), list(dict.fromkeys(roles or ROLES)))


@app.command(epilog="Example: ripplewire serve --port 9000")
def serve(
    port: Port = None, host: Host = None, home: Home = None, fd: Annotated[int | None, typer.Option(hidden=True)] = None
) -> None:
    """Run the HTTP API and the console, without workers."""
    from ripplewire.web.server import serve

    serve(_start(port=port, host=host, home=home), fd)


@app.command(
    epilog="Example: ripplewire vllm -- --tensor-parallel-size 2",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def vllm(
    context: typer.Context,
    model: Annotated[str | None, typer.Option(help="Default: Qwen/Qwen3-4B-Instruct-2507.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the command instead of running it.")] = False,
) -> None:
    """Launch vLLM on a GPU, with the flags that suit Ripplewire. Other flags go to `vllm serve`."""
    import shlex

    from ripplewire.models import launcher

    command = launcher.vllm_command(model, port, context.args)
    if dry_run:
        print(shlex.join(command))
        return
    program = launcher.find_vllm()
    note(f"Once it is ready: ripplewire up --llm-url http://127.0.0.1:{port}/v1")
    launcher.become(program, command)


def stop_on_signals() -> None:
    """The first request to stop unwinds as Ctrl-C does; later ones must not cut the clean-up short."""
    stop_signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in stop_signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in stop_signals:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)


def _start(**flags: Any) -> "Settings":
    from ripplewire.logs import configure_logging
    from ripplewire.settings import load_settings
    from ripplewire.work.processes import exit_if_orphaned

    settings = load_settings(**flags)
    configure_logging(settings.log_level)
    exit_if_orphaned()
    return settings
