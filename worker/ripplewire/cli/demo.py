"""`ripplewire demo`: a short story, told by the real service."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from ripplewire.cli.output import say
from ripplewire.cli.run import LlmModel, LlmUrl, stop_on_signals
from ripplewire.cli.views import show_answer, show_history
from ripplewire_producers.errors import RipplewireError

if TYPE_CHECKING:
    from ripplewire.library import Ripplewire
    from ripplewire.settings import Settings
    from ripplewire_producers.client import Client

app = typer.Typer()

_QUESTION = "What is the capital of the host country of the Harbour Cup?"
_HOST = {"subject": "Harbour Cup", "relation": "host country"}
_STORY: tuple[tuple[str, dict[str, Any]], ...] = (
    ("The wire reports that Norway hosts the Harbour Cup.", {"id": "1", **_HOST, "object": "Norway"}),
    ("An edit: the cup moves to Japan.", {"id": "2", **_HOST, "object": "Japan"}),
    ("A second edit: it moves again, to Portugal.", {"id": "3", **_HOST, "object": "Portugal"}),
    ("That last report was false, and is retracted.", {"id": "4", "op": "retract", "target": {"id": "3"}}),
)


@app.command(epilog="Example: ripplewire demo")
def demo(llm_url: LlmUrl = None, llm_model: LlmModel = None) -> None:
    """Watch one edit ripple through an answer. Uses a temporary folder, and leaves your own data alone."""
    from ripplewire.logs import configure_logging
    from ripplewire.settings import keep_only_model_settings, load_settings

    keep_only_model_settings()
    stop_on_signals()
    with tempfile.TemporaryDirectory(prefix="ripplewire-demo-") as folder:
        settings = load_settings(home=folder, log_level="error", llm_url=llm_url, llm_model=llm_model)
        configure_logging(settings.log_level)
        _prepare_model(settings)
        with _running(settings) as ripplewire:
            _tell_story(ripplewire)
    say()
    say("Next: ", ("ripplewire up", "bold"), " runs the service on your own data.")


def _tell_story(ripplewire: "Client | Ripplewire") -> None:
    say()
    say("We will keep asking: ", (_QUESTION, "bold"))
    for news, event in _STORY:
        say()
        say((news, "cyan"))
        ripplewire.publish({"source": "wire", **event}, wait=True)
        answer = ripplewire.ask(_QUESTION)
        if answer.status == "failed":
            raise RipplewireError(answer.reason or "the question failed")
        show_answer(answer, indent="  ")
    say()
    say(("Every version is kept:", "cyan"))
    show_history(ripplewire.history(_HOST["subject"], _HOST["relation"]), with_relation=False)


def _prepare_model(settings: "Settings") -> None:
    if settings.llm_url:
        from ripplewire.models.server import ServerModel

        return ServerModel(settings.llm_url, settings.llm_model, settings.llm_api_key).check()
    from ripplewire.models.conversion import converted, is_converted
    from ripplewire.models.local import default_model

    name = settings.llm_model or default_model()
    if not is_converted(name):
        say(f"Downloading {name} and converting it for the CPU. This happens once.")
        converted(name)
    return say(f"The model is {name}, on the CPU.")


@contextmanager
def _running(settings: "Settings") -> "Iterator[Client | Ripplewire]":
    from ripplewire.operations.private_redis import find_redis_server

    if find_redis_server():
        from ripplewire.workers.supervisor import Service
        from ripplewire_producers.client import Client

        say("Starting Redis, the API and the Celery workers...")
        with Service(settings, any_port=True) as service, Client(service.url) as client:
            yield client
    else:
        from ripplewire.library import Ripplewire

        say("redis-server is not installed, so the story runs through the library, without the queue.")
        with Ripplewire(**dict(settings)) as library:
            yield library
