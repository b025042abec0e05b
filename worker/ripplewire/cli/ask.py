"""Commands that ask questions."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplewire.cli.options import AsJson, At, Cursor, KnownAt, Limit, Namespace, Position, Url, connect
from ripplewire.cli.output import Styled, note, print_json, print_table, say
from ripplewire.cli.query_options import Ref, read_query
from ripplewire.cli.ripple_views import show_revision
from ripplewire.cli.views import show_answer
from ripplewire_producers.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from ripplewire_producers.watches import StoredAnswer

app = typer.Typer()

_STANDS: dict[bool | None, Styled] = {True: "yes", False: ("no", "red"), None: ""}

Strategy = Annotated[str | None, typer.Option(help="How to answer; docs/answering.md lists the strategies.")]
Strict = Annotated[
    bool | None,
    typer.Option(help="Take no hop from the model's memory. Default: the STRICT setting.", show_default=False),
]
Options = Annotated[
    list[str] | None, typer.Option("--option", "-o", metavar="NAME=VALUE", help="A setting of the strategy.")
]


@app.command(epilog='Example: ripplewire ask "Where was the CEO of Acme born?"')
def ask(
    question: Annotated[str | None, typer.Argument(help="The question; or use --file.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="Queue many: one a line, as text or JSON. Run it again to resume.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where --file writes its answers. Default: FILE.answers.jsonl.")
    ] = None,
    ref: Ref = None,
    strategy: Strategy = None,
    strict: Strict = None,
    option: Options = None,
    at: At = None,
    known_at: KnownAt = None,
    position: Position = None,
    wait: Annotated[bool, typer.Option(help="Wait for the answer, or only queue the question.")] = True,
    thought: Annotated[bool, typer.Option("--thought", help="Show the chain of thought and the query too.")] = False,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Ask a question, and see where each hop came from."""
    from ripplewire_producers.replies import Answer

    if (question is None) == (file is None):
        raise InvalidInput(None, "give either a question or --file")
    how = {"namespace": namespace, "strategy": strategy, **strictness(strict), "options": parse_options(option)}
    request = how | {"at": at, "known_at": known_at, "position": position} | ({} if ref is None else {"ref": ref})
    client = connect(url)
    if file:
        from ripplewire.cli.ask_file import ask_file

        raise typer.Exit(ask_file(client, file, out or Path(f"{file}.answers.jsonl"), request, as_json))

    reply = client.request("POST", "/v1/questions", params={"wait": wait}, json=request | {"question": question})
    while not (answer := Answer.model_validate(reply)).finished and wait:
        if trouble := answer.reason or _missing_worker(client.get("/v1/status", namespace=namespace)):
            raise Unavailable(f"{trouble}; the question stays queued: ripplewire questions {answer.id}")
        note(f"Still {answer.status}...")
        reply = client.get(f"/v1/questions/{answer.id}", wait=True)
    _show(answer, as_json, thought)


@app.command(epilog="""Example: ripplewire query '{"give": {"kind": "about", "of": "Acme"}}'""")
def query(
    written: Annotated[
        str, typer.Argument(metavar="QUERY", help="JSON as in docs/queries.md, a file that has it, or - for stdin.")
    ],
    at: At = None,
    known_at: KnownAt = None,
    position: Position = None,
    limit: Limit = 1_000,
    cursor: Cursor = None,
    thought: Annotated[bool, typer.Option("--thought", help="Show the query and its facts in words too.")] = False,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Run a query on the ledger, with no model."""
    answer = connect(url).query(
        read_query(written),
        namespace=namespace,
        at=at,
        known_at=known_at,
        position=position,
        limit=limit,
        cursor=cursor,
    )
    _show(answer, as_json, thought, is_query=True)


@app.command(epilog="Example: ripplewire questions --status failed")
def questions(
    id: Annotated[str | None, typer.Argument(help="Show this one in full.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Queue that failed question again.")] = False,
    status: Annotated[str | None, typer.Option(help="List only those with this status.")] = None,
    before: Annotated[str | None, typer.Option(metavar="ID", help="List those older than this one.")] = None,
    limit: Limit = 20,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List past and queued questions, show one, or retry one."""
    client = connect(url)
    if id:
        if retry:
            client.request("POST", f"/v1/questions/{client.answer(id).id}/retry")
        stored = client.answer(id)
        _show(stored, as_json, thought=True)
        return None if as_json else _show_standing(stored)
    if retry:
        raise InvalidInput(None, "--retry needs the id of a question")
    reply = client.get("/v1/questions", namespace=namespace, status=status, limit=limit, before=before)
    if as_json:
        return print_json(reply)
    rows = [
        (q["id"], q["status"], q["question"], q["answer"] or q["reason"] or "", _STANDS[q["stands"]])
        for q in reply["questions"]
    ]
    return print_table(("id", "status", "question", "answer", "stands"), rows) if rows else say("No questions.")


def strictness(strict: bool | None) -> dict[str, bool]:
    return {} if strict is None else {"strict": strict}


def parse_options(pairs: list[str] | None) -> dict[str, Any]:
    options = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InvalidInput("--option", f"{pair!r} is not NAME=VALUE")
        try:
            options[name] = json.loads(value)
        except ValueError:
            options[name] = value
    return options


def _missing_worker(status: dict[str, Any]) -> str | None:
    health = status["health"]["answer"]
    return None if health["workers"] else str(health["problem"])


def _show_standing(stored: "StoredAnswer") -> None:
    if stored.revision:
        show_revision(stored.revision, "This answer no longer stands: ")
    elif stored.stands:
        say("This answer still stands.")


def _show(answer: Any, as_json: bool, thought: bool, is_query: bool = False) -> None:
    if as_json:
        print_json(answer)
    elif not answer.finished:
        say(f"{answer.status} {answer.id}", f": {answer.reason}" if answer.reason else "")
    else:
        show_answer(answer)
        if thought and answer.thought:
            say((f"Thought: {answer.thought}", "dim"))
        shows_query = (thought or answer.next) and answer.query and not is_query
        if shows_query:
            say((f"Query: {json.dumps(answer.query.written(), ensure_ascii=False)}", "dim"))
        if answer.next:
            note(f"For more, give this query to `ripplewire query` with --cursor {answer.next}")
    if answer.status == "failed":
        raise typer.Exit(1)
