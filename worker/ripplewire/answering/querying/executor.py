"""Runs a query at one ledger position, with no model."""

from hashlib import sha256

from ripplewire.answering.outcome import Outcome
from ripplewire.answering.querying import overviews
from ripplewire.answering.querying.calendar import dates_ahead
from ripplewire.answering.querying.checking import check
from ripplewire.answering.querying.citing import hops_of
from ripplewire.answering.querying.concluding import Conclusion, conclude
from ripplewire.answering.querying.lookups import Lookups
from ripplewire.answering.querying.matching import find_matches
from ripplewire.answering.querying.reader import Reader
from ripplewire.answering.querying.timing import is_one_instant
from ripplewire.answering.querying.words import in_words
from ripplewire.answering.thought import recount
from ripplewire.ledger.cursors import LARGEST_PAGE, Cursor, check_page_size, decode_cursor
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.errors import AmbiguousName, InvalidInput
from ripplewire_producers.moments import Moment, parse_moment
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer, Hop

# One answer can have thousands of matches behind it: "Energy", for the sectors of all companies.
_MOST_MATCHES_CITED = 25
_FIRST_INSTANT, _LAST_INSTANT = (parse_moment(date).micros for date in ("0001", "9999-12-31T23:59:59.999999Z"))


def run_query(
    snapshot: Snapshot,
    query: Query,
    *,
    limit: int = LARGEST_PAGE,
    cursor: str | None = None,
    reader: Reader | None = None,
) -> Outcome:
    """Raises `InvalidInput` for a query that means nothing or is past the work limits.

    Queries on one snapshot that share a `Reader(snapshot)` read each key once. A `cursor` takes the position and the
    instant back to those of the first page.
    """
    check(query)
    check_page_size(limit)
    offset = 0
    if cursor:
        snapshot, offset = _resumed(snapshot, query, cursor)
    lookups = Lookups(reader if reader and reader.snapshot is snapshot else Reader(snapshot))
    answer = Answer(status="ambiguous", query=query, namespace=snapshot.namespace, position=snapshot.position)
    try:
        conclusion = _conclusion(query, lookups)
    except AmbiguousName as ambiguity:
        answer.reason, answer.candidates, answer.thought = str(ambiguity), ambiguity.candidates, in_words(query)
    else:
        _fill(answer, query, conclusion, lookups, offset, limit)
    return Outcome(answer, lookups.reads, lookups.stale_at)


def _conclusion(query: Query, lookups: Lookups) -> Conclusion:
    wanted = query.wanted
    times = [pattern.time for pattern in query.match]
    for period in (wanted.during, *(one for time in times for one in (time.during, time.began, time.ended))):
        if period:
            lookups.may_change_at(min(dates_ahead(period, lookups.now, lookups.zone), default=None))
    if wanted.kind == "about":
        return overviews.about(wanted, lookups)
    if wanted.kind == "changes":
        return overviews.changes(wanted, lookups)
    return conclude(query, find_matches(query, lookups), lookups)


def _fill(answer: Answer, query: Query, conclusion: Conclusion, lookups: Lookups, offset: int, limit: int) -> None:
    snapshot, kind = lookups.reader.snapshot, query.wanted.kind
    items, notes = conclusion.items, list(conclusion.notes)
    page = items[offset : offset + limit]
    answer.status, answer.reason, answer.missing = conclusion.status, conclusion.reason, conclusion.missing
    if kind == "count" and answer.status == "answered":
        answer.answers, answer.total = [str(len(items))], 1
        if len(page) < len(items):
            notes.append(f"The first {len(page):,} are cited.")
    else:
        answer.answers, answer.total = [item.text for item in page], len(items)
        if offset + limit < len(items):
            answer.next = Cursor(
                snapshot.position, snapshot.at_micros, (offset + limit, _mark(snapshot, query))
            ).encode()
        if page and len(page) < len(items):
            notes.append(f"These are {offset + 1:,} to {offset + len(page):,} of {len(items):,}.")
    answer.answer = ", ".join(answer.answers) or None
    if any(len(item.matches) > _MOST_MATCHES_CITED for item in page):
        notes.append(f"Only the first {_MOST_MATCHES_CITED} matches of each answer are cited.")
    cited = hops_of([match for item in page for match in item.matches[:_MOST_MATCHES_CITED]], lookups.reader)
    answer.hops = _each_once(cited + conclusion.evidence)
    is_dated = query.wanted.pattern is not None or any(
        pattern.time.at or not is_one_instant(pattern.time) for pattern in query.match
    )
    # An overview's answers are its facts already.
    told = [hop for hop in answer.hops if query.match or hop.disputed_by or not page]
    answer.thought, answer.notes = recount(in_words(query), told, notes, is_dated), notes


def _each_once(hops: list[Hop]) -> list[Hop]:
    once: dict[object, Hop] = {}
    for hop in hops:
        once.setdefault((hop.source, hop.event_id, hop.object), hop)
    return list(once.values())


def _resumed(snapshot: Snapshot, query: Query, cursor: str) -> tuple[Snapshot, int]:
    position, at, (offset, mark) = decode_cursor(cursor, int, str)
    if mark != _mark(snapshot, query) or offset < 0 or position < 0 or not _FIRST_INSTANT <= at <= _LAST_INSTANT:
        raise InvalidInput("cursor", "is not the `next` of an earlier page of this query")
    pinned = Ledger(snapshot.log.database, snapshot.zone).snapshot(snapshot.namespace, position=position)
    return pinned.moved_to(Moment(at)), offset


def _mark(snapshot: Snapshot, query: Query) -> str:
    """Ties a cursor to its query."""
    return sha256(f"{snapshot.namespace} {query.model_dump_json(exclude_defaults=True)}".encode()).hexdigest()[:12]
