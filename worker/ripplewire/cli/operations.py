"""Commands that say how the service is doing."""

import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from ripplewire.cli.options import AsJson, DatabaseUrl, Home, Limit, Url, connect
from ripplewire.cli.output import Styled, counted, print_json, print_table, say, short_time

app = typer.Typer()

_STYLES = {"ok": "green", "delivered": "green", "warning": "yellow", "pending": "yellow", "failed": "bold red"}


@app.command(epilog="Example: ripplewire status")
def status(
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", envvar="RIPPLEWIRE_NAMESPACE", help="Count only this one. Default: all."),
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show counts, backlogs and each part's health. Exits with 1 if events cannot be recorded."""
    reply = connect(url).get("/v1/status", namespace=namespace)
    health = reply["health"]
    if as_json:
        print_json(reply)
    else:
        for name, figure in _figures(reply):
            say((f"{name:<11}", "bold"), figure)
        say()
        print_table(("part", "state", "workers", ""), (_part(name, part) for name, part in health.items()))
    if not all(health[part]["ok"] for part in ("database", "redis", "ingest")):
        raise typer.Exit(1)


@app.command(epilog="Example: ripplewire doctor")
def doctor(home: Home = None, database_url: DatabaseUrl = None, url: Url = None, as_json: AsJson = False) -> None:
    """Check each part, and say how to mend it.

    Run it with the same RIPPLEWIRE_* settings as the service. Exits with 1 if a check fails.
    """
    from ripplewire.operations.doctor import examine
    from ripplewire.settings import load_settings

    findings = examine(load_settings(home=home, database_url=database_url), url or os.environ.get("RIPPLEWIRE_URL"))
    is_sound = all(finding.verdict != "failed" for finding in findings)
    if as_json:
        print_json({"ok": is_sound, "checks": [finding._asdict() for finding in findings]})
    else:
        for check, verdict, detail, fix in findings:
            say((f"{verdict:<9}", _STYLES[verdict]), (f"{check}: ", "bold"), detail)
            if fix:
                say(f"{'':<9}To mend it: {fix}")
    if not is_sound:
        raise typer.Exit(1)


@app.command(epilog="Example: ripplewire webhooks --status failed")
def webhooks(
    status: Annotated[Literal["pending", "delivered", "failed"] | None, typer.Option(help="List only these.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Send every undelivered message again now.")] = False,
    before: Annotated[int | None, typer.Option(min=0, metavar="NUMBER", help="List those older than this one.")] = None,
    limit: Limit = 20,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List webhook deliveries, or retry them."""
    client = connect(url)
    if retry:
        reply = client.request("POST", "/v1/deliveries/retry")
        return print_json(reply) if as_json else say(f"Queued {counted(reply['queued'], 'message')}.")
    reply = client.get("/v1/deliveries", status=status, limit=limit, before=before)
    if as_json:
        return print_json(reply)
    if not reply["deliveries"]:
        return say("No deliveries. RIPPLEWIRE_WEBHOOK_URLS says where they go.")
    headers = ("number", "created", "type", "receiver", "status", "attempts", "next attempt", "problem")
    return print_table(headers, map(_delivery, reply["deliveries"]))


def _figures(reply: dict[str, Any]) -> Iterator[tuple[str, str]]:
    def shown(name: str) -> str:
        return "?" if reply[name] is None else f"{reply[name]:,}"

    def oldest(name: str) -> str:
        return f"; the oldest has waited {reply[name]:,.1f} s" if reply[name] else ""

    def tally(name: str) -> str:
        return ", ".join(f"{count:,} {state}" for state, count in reply[name].items() if count) or "none"

    yield "events", f"{shown('events')} recorded, {shown('refused')} refused"
    yield "backlog", f"{shown('backlog')} of at most {shown('backlog_limit')}{oldest('oldest_event_seconds')}"
    yield "index", f"{shown('index_lag')} events behind"
    if parked := reply.get("index_parked"):
        positions = ", ".join(map(str, parked[:10]))
        if len(parked) > 10:
            positions += ", ..."
        yield (
            "parked",
            f"{counted(len(parked), 'event')} crashed the index, at {positions}; `ripplewire reindex` retries",
        )
    yield "questions", tally("questions") + oldest("oldest_question_seconds") if reply["questions"] else "?"
    yield "watches", f"{shown('watches')}; {shown('watches_due')} due, {shown('watch_lag')} events behind"
    yield "webhooks", tally("deliveries") + oldest("oldest_delivery_seconds") if reply["deliveries"] else "?"


def _part(name: str, part: dict[str, Any]) -> tuple[Styled, ...]:
    state = ("ok", _STYLES["ok"]) if part["ok"] else ("down", _STYLES["failed"])
    details = part["details"]
    remark = part["problem"] or details.get("name") or details.get("encoder") or details.get("receiver") or ""
    return name, state, "" if part["workers"] is None else str(part["workers"]), str(remark)


def _delivery(delivery: dict[str, Any]) -> tuple[Styled, ...]:
    return (
        str(delivery["number"]),
        short_time(delivery["created_at"]),
        delivery["type"],
        delivery["receiver"],
        (delivery["status"], _STYLES[delivery["status"]]),
        str(delivery["attempts"]),
        short_time(delivery["next_attempt_at"]),
        delivery["problem"] or "",
    )
