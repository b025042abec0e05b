"""Commands that read the ledger."""

from typing import Annotated, Literal

import typer

from ripplewire.cli.options import AsJson, At, Cursor, KnownAt, Limit, Namespace, Position, SubjectId, Url, connect
from ripplewire.cli.output import note, print_json, say
from ripplewire.cli.topic_options import OfEntity, OfEntityId, OfRelation, OfSource
from ripplewire.cli.views import show_changes, show_facts, show_history, show_rules, show_unresolved

app = typer.Typer()

Subject = Annotated[str | None, typer.Argument(help="A name; or use --subject-id.")]
Relation = Annotated[str | None, typer.Argument(help="Default: every relation.")]


@app.command(epilog="Example: ripplewire facts Acme CEO --at 2021")
def facts(
    subject: Subject = None,
    relation: Relation = None,
    subject_id: SubjectId = None,
    at: At = None,
    known_at: KnownAt = None,
    position: Position = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show what holds for a subject."""
    from ripplewire_producers.replies import Reading

    key = {"subject": subject, "relation": relation, "subject_id": subject_id, "namespace": namespace}
    reply = connect(url).get("/v1/facts", **key, at=at, known_at=known_at, position=position, suggest=True)
    reading = Reading.model_validate(reply)
    if as_json:
        return print_json(reading)
    if reading.facts:
        show_facts(reading.facts)
    for vacant in reading.vacant:
        say(("vacant", "yellow"), f": {vacant} has had no value since its last one ended")
    if reading.state == "unknown":
        say(
            ("unknown", "yellow"),
            f": nothing is recorded for {' > '.join(filter(None, (subject_id or subject, relation)))} at that time",
        )
    if near := reading.near_names or reading.near_relations:
        say("Did you mean ", " or ".join(f'"{name}"' for name in near), "?")
    return show_unresolved(reading.unresolved)


@app.command(epilog="Example: ripplewire rules --known-at 2025-06-01")
def rules(
    known_at: KnownAt = None,
    position: Position = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the rules in force. `rule` makes one."""
    from ripplewire_producers.replies import RuleList

    reply = connect(url).get("/v1/rules", namespace=namespace, known_at=known_at, position=position)
    if as_json:
        print_json(reply)
    elif listed := RuleList.model_validate(reply).rules:
        show_rules(listed)
    else:
        say("No rules.")


@app.command(epilog="Example: ripplewire history Acme CEO --source wire")
def history(
    subject: Subject = None,
    relation: Relation = None,
    subject_id: SubjectId = None,
    source: OfSource = None,
    at: At = None,
    known_at: KnownAt = None,
    position: Position = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show every version, latest first. Each says when it held, when we learned it, and what became of it."""
    page = connect(url).history(
        subject, relation, subject_id=subject_id, namespace=namespace,
        at=at, known_at=known_at, position=position, source=source, limit=limit, cursor=cursor,
    )  # fmt: skip
    if as_json:
        return print_json(page)
    if page.versions:
        show_history(page, with_relation=relation is None)
    else:
        say("No versions.")
    show_unresolved(page.unresolved)
    return _offer_more(page.next)


@app.command(epilog="Example: ripplewire diff 2024 2025")
def diff(
    since: Annotated[str, typer.Argument(help="A date or an instant.")],
    until: Annotated[str | None, typer.Argument(help="Default: now.")] = None,
    clock: Annotated[
        Literal["valid", "known"], typer.Option(help="What changed in the world, or in what we would have answered.")
    ] = "valid",
    entity: OfEntity = None,
    entity_id: OfEntityId = None,
    relation: OfRelation = None,
    source: OfSource = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two times."""
    page = connect(url).diff(
        since, until, clock=clock, namespace=namespace,
        entity=entity, entity_id=entity_id, relation=relation, source=source, limit=limit, cursor=cursor,
    )  # fmt: skip
    if as_json:
        return print_json(page)
    if page.changes:
        show_changes(page.changes)
    else:
        say("Nothing changed.")
    return _offer_more(page.next)


@app.command(epilog='Example: ripplewire search "who runs the ferry company"')
def search(
    query: str,
    at: At = None,
    known_at: KnownAt = None,
    position: Position = None,
    limit: Limit = 10,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Find facts by meaning."""
    hits = connect(url).search(query, namespace=namespace, at=at, known_at=known_at, position=position, limit=limit)
    if as_json:
        print_json({"hits": hits})
    elif hits:
        show_facts([hit.fact for hit in hits], [hit.score for hit in hits])
    else:
        say("No facts found.")


def _offer_more(cursor: str | None) -> None:
    if cursor:
        note(f"There are more: add --cursor {cursor}")
