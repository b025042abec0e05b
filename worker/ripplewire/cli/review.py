"""Commands that publish sentences, and review the events proposed from them."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import quote

import typer

from ripplewire.cli.options import AsJson, Limit, Namespace, Url, connect
from ripplewire.cli.output import complain, counted, note, print_json, say
from ripplewire.cli.review_views import show_decision, show_proposal, show_report
from ripplewire_producers.errors import InvalidInput, NotFound, RipplewireError

if TYPE_CHECKING:
    from ripplewire_producers.client import Client
    from ripplewire_producers.reports import Proposal

app = typer.Typer()
review = typer.Typer(epilog="Example: ripplewire review")
app.add_typer(review, name="review")

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="As `ripplewire review` lists them.")]
_EDITABLE = ("op", "subject", "relation", "object", "valid_from")


@app.command(epilog='Example: ripplewire publish-text "Bo Lind succeeds Ana Núñez as CEO of Acme on 1 March" --wait')
def publish_text(
    text: Annotated[str | None, typer.Argument(help="A sentence or a short article; - is standard input.")] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Read the text from this file.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the model, and show what it proposes.")] = False,
    time: Annotated[str | None, typer.Option(metavar="DATE", help="When it was reported. Default: now.")] = None,
    source: Annotated[str | None, typer.Option(help="Who reports it.")] = None,
    item: Annotated[str | None, typer.Option("--id", help="Its id at the source. A new text replaces the old.")] = None,
    link: Annotated[str | None, typer.Option(help="The page that it came from.")] = None,
    embargo_until: Annotated[str | None, typer.Option(metavar="DATE", help="Keep it unread until then.")] = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Have the model propose events from plain text. They wait for `ripplewire review`."""
    from ripplewire_producers.reports import Report
    from ripplewire_producers.sources.dates import iso_date

    if (text is None) == (file is None):
        raise InvalidInput(None, "give either the text or --file")
    if text is None or text == "-":
        text = _read(file or "-")
    client, reported = connect(url), time and iso_date(time, "--time")
    source = source or "default"
    report = client.send_report(
        text, namespace=namespace, source=source, id=item, time=reported, url=link, embargo_until=embargo_until
    )
    while wait and not report.finished:
        known = report.reason
        report = Report.model_validate(client.get(f"/v1/reports/{report.id}", namespace=namespace, wait=True))
        if report.reason not in (None, known) and not report.finished:
            raise RipplewireError(f"{report.reason}; the report {report.id} stays queued, and will be read later")
    if as_json:
        print_json(report)
    else:
        show_report(report)
    if report.status in ("failed", "dismissed"):
        raise typer.Exit(1)


@review.callback(invoke_without_command=True)
def review_pending(
    context: typer.Context,
    status: Annotated[
        Literal["pending", "approved", "rejected", "withdrawn"], typer.Option(help="Which to list.")
    ] = "pending",
    only_list: Annotated[bool, typer.Option("--list", help="Only list them, even on a terminal.")] = False,
    limit: Limit = 100,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Approve, correct or reject the events proposed from text. On a terminal, it asks about each in turn."""
    from ripplewire_producers.reports import Proposals

    if context.invoked_subcommand:
        if url or namespace != (os.environ.get("RIPPLEWIRE_NAMESPACE") or "default"):
            raise InvalidInput(None, f"put the options after `{context.invoked_subcommand}`")
        return
    client = connect(url)
    page = Proposals.model_validate(client.get("/v1/proposals", namespace=namespace, status=status, limit=limit))
    if as_json:
        print_json(page)
    elif status == "pending" and page.proposals and not only_list and sys.stdin.isatty() and sys.stdout.isatty():
        for proposal in _pending(client, namespace):
            if not _ask_about(client, proposal):
                break
    else:
        for proposal in page.proposals:
            show_proposal(proposal)
        say(f"{counted(page.pending, 'proposal')} pending.")


@review.command(epilog="Example: ripplewire review approve --min-confidence 0.95")
def approve(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]", help="As `review` lists them.")] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, help="Instead, all that are this sure and have no caution.")
    ] = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Publish these proposals."""
    from ripplewire_producers.reports import Approvals

    if bool(ids) == (min_confidence is not None):
        raise InvalidInput(None, "give either ids or --min-confidence")
    selection = {"ids": ids} if ids else {"min_confidence": min_confidence}
    reply = connect(url).request("POST", "/v1/proposals/approve", params={"namespace": namespace}, json=selection)
    approvals = Approvals.model_validate(reply)
    for left in approvals.left:
        complain(f"{left.id} was not approved: {left.reason}")
    if as_json:
        print_json(approvals)
    else:
        for proposal in approvals.proposals:
            show_decision(proposal)
        note(f"{counted(len(approvals.proposals), 'proposal')} approved.")
    if ids and approvals.left:
        raise typer.Exit(1)


@review.command(epilog="Example: ripplewire review reject 65b9c1d2e3f4a7c01d2e3")
def reject(ids: Ids, namespace: Namespace = "default", url: Url = None, as_json: AsJson = False) -> None:
    """Keep these proposals out of the ledger."""
    _decide_all(connect(url), namespace, ids, "reject", as_json)


@review.command(epilog="Example: ripplewire review correct 65b9c1d2e3f4a7c01d2e3 --relation CEO --from 2025-03-01")
def correct(
    id: str,
    op: Annotated[Literal["set", "add", "end"] | None, typer.Option(help="What the event does.")] = None,
    subject: Annotated[str | None, typer.Option(help="The right subject.")] = None,
    subject_id: Annotated[str | None, typer.Option(help="Its id, if its name fits several.")] = None,
    relation: Annotated[str | None, typer.Option(help="The right relation.")] = None,
    object: Annotated[str | None, typer.Option(help="The right object.")] = None,
    valid_from: Annotated[str | None, typer.Option("--valid-from", "--from", metavar="DATE", help="Its start.")] = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Change a proposal and publish it."""
    given = zip((*_EDITABLE, "subject_id"), (op, subject, relation, object, valid_from, subject_id), strict=True)
    if not (changes := {name: value for name, value in given if value is not None}):
        raise InvalidInput(None, "say what to change, as in --object NAME")
    _decide_all(connect(url), namespace, [id], "correct", as_json, json=changes)


@review.command(epilog="Example: ripplewire review reports --status failed")
def reports(
    status: Annotated[
        Literal["queued", "running", "done", "failed", "dismissed"] | None, typer.Option(help="Only these.")
    ] = None,
    retry: Annotated[str | None, typer.Option(metavar="ID", help="Queue this failed report again.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Give up on this failed report.")] = None,
    limit: Limit = 20,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show the newest reports, with what came of each sentence."""
    from ripplewire_producers.reports import Report

    client = connect(url)
    if retry and dismiss:
        raise InvalidInput(None, "give either --retry or --dismiss")
    if chosen := retry or dismiss:
        path = f"/v1/reports/{quote(chosen, safe='')}/{'retry' if retry else 'dismiss'}"
        found = [client.request("POST", path, params={"namespace": namespace})]
    else:
        found = client.get("/v1/reports", namespace=namespace, status=status, limit=limit)["reports"]
    if as_json:
        return print_json({"reports": found})
    for report in found:
        show_report(Report.model_validate(report))
    return None if found else say("No reports.")


def _read(path: str) -> str:
    from ripplewire_producers.reports import REPORT_CHARACTERS
    from ripplewire_producers.sources.files.content import open_content
    from ripplewire_producers.sources.files.encoding import detect_encoding, open_text
    from ripplewire_producers.sources.files.rows import UnreadableFile

    try:
        with open_content(path) as content, open_text(content, detect_encoding(content)) as file:
            text = file.read(REPORT_CHARACTERS + 1)
    except UnreadableFile as error:
        raise UnreadableFile(f"{path}: {error}") from None
    if len(text) > REPORT_CHARACTERS:
        raise InvalidInput(path, f"is past the limit of {REPORT_CHARACTERS:,} characters")
    return text


def _decide(client: "Client", namespace: str, id: str, action: str, approve: bool = True, **body: Any) -> "Proposal":
    from ripplewire_producers.reports import Proposal

    path = f"/v1/proposals/{quote(id, safe='')}/{action}"
    params = {"namespace": namespace, "approve": None if approve else False}
    return Proposal.model_validate(client.request("POST", path, params=params, resend=True, **body))


def _decide_all(client: "Client", namespace: str, ids: Sequence[str], action: str, as_json: bool, **body: Any) -> None:
    decided = []
    for proposal_id in ids:
        try:
            decided.append(_decide(client, namespace, proposal_id, action, **body))
        except (InvalidInput, NotFound) as error:
            complain(str(error))
    if as_json:
        print_json({"proposals": decided})
    for proposal in () if as_json else decided:
        show_decision(proposal)
    if len(decided) < len(ids):
        raise typer.Exit(1)


def _pending(client: "Client", namespace: str) -> Iterator["Proposal"]:
    """One at a time, since each decision can change what the next would supersede."""
    from ripplewire_producers.reports import Proposals

    cursor = None
    while page := Proposals.model_validate(
        client.get("/v1/proposals", namespace=namespace, limit=1, cursor=cursor)
    ).proposals:
        cursor = page[0].id
        yield page[0]


def _ask_about(client: "Client", proposal: "Proposal") -> bool:
    """False to stop."""
    while True:
        show_proposal(proposal)
        choice: str = typer.prompt("[a]pprove, [c]orrect, [r]eject, [s]kip or [q]uit", default="s").strip().lower()[:1]
        try:
            if choice in ("a", "r"):
                show_decision(
                    _decide(client, proposal.namespace, proposal.id, "approve" if choice == "a" else "reject")
                )
            elif choice == "c":
                note("Enter keeps a field as it is.")
                typed = {name: typer.prompt(f"  {name}", "", show_default=False) for name in _EDITABLE}
                changes = {name: value for name, value in typed.items() if value}
                proposal = _decide(client, proposal.namespace, proposal.id, "correct", approve=False, json=changes)
        except InvalidInput as error:
            complain(str(error))
            continue
        if choice in ("a", "r", "s", "q"):
            return choice != "q"
