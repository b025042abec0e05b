"""How reports and proposals are shown on the command line."""

from typing import TYPE_CHECKING

from ripplewire.cli.output import note, say, short_time

if TYPE_CHECKING:
    from ripplewire_producers.replies import Fact
    from ripplewire_producers.reports import Proposal, Report


def show_report(report: "Report") -> None:
    say(("report ", "dim"), report.id, " ", (report.status, "bold"), f": {report.reason}" if report.reason else "")
    for proposal in report.proposals:
        show_proposal(proposal)
    for skipped in report.skipped:
        say((f'Nothing from "{skipped.text}": {skipped.reason}', "dim"))
    if not report.finished or any(proposal.status == "pending" for proposal in report.proposals):
        note("Proposals wait for `ripplewire review`, unless their source is trusted and they are sure enough.")


def show_decision(proposal: "Proposal") -> None:
    _show_headline(proposal)
    if proposal.not_current:
        say((f"  it does not hold now: {proposal.not_current}", "yellow"))


def show_proposal(proposal: "Proposal") -> None:
    _show_headline(proposal)
    for evidence in proposal.evidence:
        say(f'  "{evidence.text}"', (f"  {evidence.url or evidence.source}", "dim"))
    for fact in proposal.supersedes:
        say(f"  would {'end' if proposal.op == 'end' else 'supersede'} ", (_describe(fact), "red"))
    for name in proposal.new_names:
        near = f"; the ledger has {', '.join(name.near)}" if name.near else ""
        say(f'  would make the new {"relation" if name.field == "relation" else "entity"} "{name.name}"{near}')
    for watch in proposal.watches:
        say(f'  would change the watched answer to "{watch.question}"', f", now {watch.answer}" if watch.answer else "")
    if proposal.superseded_by:
        say((f"  would itself be superseded by {_describe(proposal.superseded_by)}", "yellow"))
    elif proposal.not_current and proposal.not_current not in (proposal.caution or ""):
        verb = "would" if proposal.status == "pending" else "does"
        say((f"  it {verb} not hold now: {proposal.not_current}", "yellow"))
    if proposal.already_holds:
        say(("  the ledger already holds this", "dim"))
    if proposal.caution:
        say((f"  caution: {proposal.caution}", "yellow"))


def _show_headline(proposal: "Proposal") -> None:
    since = f" from {short_time(proposal.valid_from or proposal.time)}"
    edit = f" {proposal.op} {proposal.subject} > {proposal.relation} > "
    colour = {"approved": "green", "pending": "yellow"}.get(proposal.status, "red")
    confidence = "" if proposal.confidence is None else f"  confidence {proposal.confidence:.2f}"
    say(proposal.id, " ", (proposal.status, colour), edit, (proposal.object, "bold"), since, (confidence, "dim"))


def _describe(fact: "Fact") -> str:
    return f'"{fact.object}" from {short_time(fact.valid_from)} ({fact.source}/{fact.event_id})'
