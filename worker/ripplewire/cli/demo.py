"""`ripplewire demo`: a short story, told by the real service."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import typer

from ripplewire.cli.output import note, say
from ripplewire.cli.run import LlmModel, LlmUrl, stop_on_signals
from ripplewire.cli.views import show_answer, show_history
from ripplewire_producers.errors import RipplewireError

if TYPE_CHECKING:
    from ripplewire.extraction.findings import Finding
    from ripplewire.library import Ripplewire
    from ripplewire.settings import Settings
    from ripplewire_producers.client import Client
    from ripplewire_producers.reports import Proposal

app = typer.Typer()

# Reads a report, approves what it proposes, and gives the ids of the events.
ApproveNews = Callable[[str], list[str]]

_QUESTION = "What is the capital of the host country of the Harbour Cup?"
_HOST = {"subject": "Harbour Cup", "relation": "host country"}
_NEWS = "LISBON (Wire) - Organisers have moved the Harbour Cup from Japan to Portugal, despite a rival bid from Chile."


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
        with _running(settings) as (ripplewire, approve_news):
            _tell_story(ripplewire, approve_news)
    say()
    say("Next: ", ("ripplewire up", "bold"), " runs the service on your own data.")


def _tell_story(ripplewire: "Client | Ripplewire", approve_news: ApproveNews) -> None:
    say()
    say("We will keep asking: ", (_QUESTION, "bold"))
    _narrate("The wire reports that Norway hosts the Harbour Cup.")
    _publish_and_ask(ripplewire, {"id": "1", **_HOST, "object": "Norway"})
    _narrate("An edit: the cup moves to Japan.")
    _publish_and_ask(ripplewire, {"id": "2", **_HOST, "object": "Japan"})
    _narrate(f'A second edit arrives as news: "{_NEWS}"')
    note("The first report downloads the models that read news, which take 1.7 GB.")
    event_ids = approve_news(_NEWS)
    if not event_ids:
        raise RipplewireError("the judge found no change in the report")
    _ask(ripplewire)
    _narrate("That last report was false, and is retracted.")
    _publish_and_ask(ripplewire, *({"op": "retract", "target": {"id": event_id}} for event_id in event_ids))
    say()
    say(("Every version is kept:", "cyan"))
    show_history(ripplewire.history(_HOST["subject"], _HOST["relation"]), with_relation=False)


def _narrate(news: str) -> None:
    say()
    say((news, "cyan"))


def _publish_and_ask(ripplewire: "Client | Ripplewire", *events: dict[str, Any]) -> None:
    ripplewire.publish([{"source": "wire", **event} for event in events], wait=True)
    _ask(ripplewire)


def _ask(ripplewire: "Client | Ripplewire") -> None:
    answer = ripplewire.ask(_QUESTION)
    if answer.status == "failed":
        raise RipplewireError(answer.reason or "the question failed")
    show_answer(answer, indent="  ")


def _through_review(client: "Client", text: str) -> list[str]:
    from ripplewire_producers.reports import Report

    report = client.send_report(text, source="wire")
    while not (report.finished or report.reason):
        report = Report.model_validate(client.get(f"/v1/reports/{report.id}", wait=True))
    if report.status != "done":
        raise RipplewireError(report.reason or "the report failed")
    for proposal in report.proposals:
        _show_proposed(proposal)
        client.approve(proposal.id)
    return [proposal.id for proposal in report.proposals]


def _without_review(settings: "Settings", text: str) -> list[str]:
    from ripplewire.core import Core
    from ripplewire.extraction.filing import EDIT_FIELDS
    from ripplewire_producers.moments import Moment, now_micros

    with closing(Core(settings)) as core:
        findings = core.extractor.extract(text, Moment(now_micros()), core.ledger.snapshot()).findings
        for finding in findings:
            _show_proposed(finding)
        events = [{name: getattr(finding, name) for name in EDIT_FIELDS} | {"source": "wire"} for finding in findings]
        return [receipt.id or "" for receipt in core.ledger.record(events)]


def _show_proposed(edit: "Proposal | Finding") -> None:
    proposed = f"  Proposed with confidence {edit.confidence:.2f}, and approved: "
    say((f"{proposed}{edit.op} {edit.subject} > {edit.relation} > {edit.object}", "dim"))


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
def _running(settings: "Settings") -> "Iterator[tuple[Client | Ripplewire, ApproveNews]]":
    from ripplewire.operations.private_redis import find_redis_server

    if find_redis_server():
        from ripplewire.workers.supervisor import Service
        from ripplewire_producers.client import Client

        say("Starting Redis, the API and the Celery workers...")
        with Service(settings, any_port=True) as service, Client(service.url) as client:
            yield client, partial(_through_review, client)
    else:
        from ripplewire.library import Ripplewire

        say("redis-server is not installed, so the story runs through the library, without the queue.")
        with Ripplewire(**dict(settings)) as library:
            yield library, partial(_without_review, settings)
