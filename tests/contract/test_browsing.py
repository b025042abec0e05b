"""The reads behind the console, on each database."""

import pytest

from ripplewire.ledger import recent
from ripplewire.ledger.activity import activity, count_returns
from ripplewire.ledger.browsing import mentions, names_beginning
from ripplewire.ledger.edits import edits_page
from ripplewire.ledger.evidence import evidence_of
from ripplewire.ledger.profiles import profile
from ripplewire.ledger.recent import Filter


class Books:
    def __init__(self, ledger, namespace):
        self.ledger, self.namespace = ledger, namespace

    def record(self, *events):
        receipts = self.ledger.record({"namespace": self.namespace, **event} for event in events)
        assert {receipt.status for receipt in receipts} == {"recorded"}

    @property
    def now(self):
        return self.ledger.snapshot(self.namespace)

    def edits(self, limit=50, **filters):
        """Every page, newest first."""
        found, before = [], None
        while True:
            page = edits_page(self.now, Filter(**filters), limit, before)
            found += page.edits
            if not (before := page.next):
                return found

    def changes(self, **filters):
        return [([old.name for old in edit.old], [new.name for new in edit.new]) for edit in self.edits(**filters)]

    def subjects(self, **filters):
        return [edit.subject.name for edit in self.edits(**filters)]


@pytest.fixture
def books(shared_ledger, namespace):
    return Books(shared_ledger, namespace)


def fact(subject, relation, value, **more):
    return {"subject": subject, "relation": relation, "object": value, **more}


def owner(value, **more):
    return fact("Larkspur", "owner", value, **more)


def retraction(target, **more):
    return {"op": "retract", "target": {"id": target}, **more}


def test_an_edit_shows_what_it_replaced_and_what_became_of_it(books):
    books.record(owner("Tern"), owner("Osprey"), {"op": "end", "subject": "Larkspur", "relation": "owner"})
    assert books.changes() == [(["Osprey"], []), (["Tern"], ["Osprey"]), ([], ["Tern"])]
    assert [edit.status for edit in books.edits()] == ["applied", "ended", "superseded"]


def test_a_late_report_is_compared_with_what_held_at_its_own_date(books):
    books.record(owner("Tern", valid_from="2010"), owner("Osprey", valid_from="2020"))
    books.record(owner("Halden", valid_from="2015"))
    assert books.changes()[0] == (["Tern"], ["Halden"])
    assert books.edits()[0].status == "superseded"


def test_a_retraction_shows_the_value_that_holds_again(books):
    books.record(owner("Tern"), owner("Halden", id="wrong"), retraction("wrong", id="undo"), retraction("undo"))
    assert books.changes()[:2] == [(["Tern"], ["Halden"]), (["Halden"], ["Tern"])]
    assert [edit.status for edit in books.edits()] == ["applied", "retracted", "current", "superseded"]


def test_a_retraction_whose_target_has_not_arrived_is_listed_with_no_key(books):
    books.record(retraction("later"))
    assert [(edit.event.op, edit.subject) for edit in books.edits()] == [("retract", None)]


def test_an_edit_of_one_value_among_several_lists_only_that_value(books):
    books.record(owner("Tern", op="add"), owner("Osprey", op="add", id="second"), owner("Tern", op="end"))
    books.record(retraction("second"))
    assert books.changes() == [(["Osprey"], []), (["Tern"], []), ([], ["Osprey"]), ([], ["Tern"])]


def test_replacing_very_many_values_says_that_the_list_is_partial(books):
    books.record(*(owner(f"Holder {number}", op="add") for number in range(60)), owner("Tern"))
    latest = edits_page(books.now, Filter(), 1).edits[0]
    assert (latest.partial, len(latest.old), [new.name for new in latest.new]) == (True, 50, ["Tern"])


def test_an_edit_under_a_name_that_fits_several_ids_is_marked_unresolved(books):
    books.record(owner("Tern", subject_id="L1"), owner("Osprey", subject_id="L2"), owner("Halden"))
    assert [edit.status for edit in books.edits()] == ["unresolved", "current", "current"]


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("LARKSPUR  tern", ["Larkspur"]),
        ("école", ["ÉCOLE Nord"]),
        ("мост", ["Старый МОСТ"]),
        ("q42", ["ÉCOLE Nord"]),
        ("%", ["100% Wool"]),
        ("_", []),
        ("n:", []),
        ("tail", ["Notice"]),
    ],
)
def test_search_needs_every_word_in_any_case_and_has_no_wildcards(books, search, expected):
    books.record(
        owner("Tern"),
        fact("ÉCOLE Nord", "head", "Reyl", subject_id="Q42"),
        fact("Старый МОСТ", "length", "90"),
        fact("100% Wool", "maker", "Tern"),
        fact("Notice", "wording", "x" * 300 + " TAIL"),
    )
    assert books.subjects(search=search) == expected


def test_filters_find_the_retractions_of_the_edits_that_they_find(books):
    books.record(owner("Tern", id="a"), fact("Quillon", "mayor", "Reyl", id="b"))
    books.record(retraction("a", id="undo-a"), retraction("b", id="undo-b"), retraction("undo-b"))
    assert books.subjects(search="larkspur") == ["Larkspur"] * 2
    assert books.subjects(relation_keys=frozenset({"mayor"})) == ["Quillon"] * 3
    assert books.subjects(search="larkspur", op="retract") == ["Larkspur"]


@pytest.mark.parametrize("few", [0, 10, 1_000])
def test_paging_through_bounded_stretches_misses_and_repeats_nothing(books, monkeypatch, few):
    for number in range(24):
        books.record(fact(f"Mill {number}", "state", "idle", source="rare" if number % 5 == 0 else "usual"))
        books.ledger.record([fact("Mill elsewhere", "state", "idle", namespace=f"{books.namespace}-other")])
    monkeypatch.setattr(recent, "REACH", max(7, books.ledger.head() // 20))
    monkeypatch.setattr(recent, "FEW", few)
    assert books.subjects(limit=3) == [f"Mill {number}" for number in reversed(range(24))]
    assert books.subjects(limit=2, source="rare") == ["Mill 20", "Mill 15", "Mill 10", "Mill 5", "Mill 0"]


def test_one_read_stops_at_its_reach_and_says_where_to_go_on(books, monkeypatch):
    books.record(owner("Tern"), *(fact("Pump", "state", number) for number in range(10)))
    monkeypatch.setattr(recent, "REACH", 5)
    monkeypatch.setattr(recent, "FEW", 0)
    page = edits_page(books.now, Filter(search="larkspur"), 10)
    assert (page.edits, page.next) == ([], page.position - 4)


def test_a_search_carries_on_past_rows_that_only_look_like_matches(books, monkeypatch):
    monkeypatch.setattr(recent, "_MOST_CANDIDATES", 3)
    books.record(fact("Мост", "state", "open", subject_id="B"), *(owner(n, subject_id="L") for n in range(12)))
    assert books.subjects(limit=2, search="мост") == ["Мост"]


def test_a_follower_gets_only_the_edits_past_its_position(books):
    books.record(owner("Tern"))
    seen = books.now.position
    books.record(owner("Osprey"))
    page = edits_page(books.now, Filter(), 10, after=seen)
    assert ([edit.event.object for edit in page.edits], page.next) == (["Osprey"], None)


@pytest.mark.parametrize(("values", "returns"), [("ABC", 0), ("AAAA", 0), ("ABBA", 1), ("ABABA", 3), ("ABCA", 0)])
def test_a_return_is_a_change_back_to_the_value_before_the_last(values, returns):
    assert count_returns(values) == returns


def test_a_busy_fact_is_flip_flopping_only_if_it_keeps_going_back(books):
    books.record(*(fact("Meter", "reading", number) for number in range(9)), owner("Tern"))
    books.record(*(fact("Pump", "state", state, source=state) for state in ("up", "down", "up", "down")))
    report = activity(books.now, 24)
    assert [(busy.subject.name, busy.edits) for busy in report.most_edited] == [("Meter", 9), ("Pump", 4)]
    assert [(busy.subject.name, busy.returns, busy.sources) for busy in report.flip_flopping] == [
        ("Pump", 2, ["down", "up"])
    ]


@pytest.mark.parametrize("hours", [24, 168, 720])
def test_edits_by_source_add_up_with_the_small_sources_taken_together(books, hours):
    books.record(*(owner("Tern", source=f"feed-{size}") for size in range(1, 8) for _ in range(size)))
    report = activity(books.now, hours)
    totals = {series.source: sum(series.events) for series in report.series}
    assert totals == {"feed-7": 7, "feed-6": 6, "feed-5": 5, "feed-4": 4, "feed-3": 3, None: 3}
    assert len(report.starts) * report.period_hours == hours


def test_suggestions_list_each_name_once_and_each_namesake_with_its_id(books):
    books.record(fact("Port Merrow", "twin", "Portree"), fact("port merrow", "mayor", "Aalto"), owner("Port Merrow"))
    books.record(*(fact("Portland", "mayor", "Moss", subject_id=town) for town in ("T1", "T2")))
    found = [(named.name.lower(), named.id) for named in names_beginning(books.now.log, "PORT", 8)]
    assert found == [("port merrow", None), ("portland", "T1"), ("portland", "T2"), ("portree", None)]
    assert len(names_beginning(books.now.log, "port", 2)) == 2


def test_mentions_leave_out_facts_that_no_longer_hold(books):
    books.record(owner("Tern"), fact("Quillon", "owner", "Tern"), owner("Osprey"))
    found = mentions(books.now, books.now.entity("tern"))
    assert ([held.subject for held in found.facts], found.partial) == (["Quillon"], False)
    assert [(one.subject, one.status) for one in found.versions] == [("Larkspur", "superseded"), ("Quillon", "current")]


def test_an_entitys_edits_follow_its_aliases_and_retractions_and_leave_out_a_longer_name(books):
    books.record(owner("Tern", id="first"), fact("Larkspur Two", "owner", "Moss"), fact("LC", "city", "Lund"))
    for event in ({"op": "alias", "subject": "LC", "object": "Larkspur"}, retraction("first")):
        books.record(event)
    larkspur = books.now.entity("larkspur")
    edits = books.edits(entity_refs=larkspur.refs)
    assert [edit.event.object for edit in edits] == [None, "Larkspur", "Lund", "Tern"]
    described = profile(books.now, larkspur)
    assert described.other_names == ["LC"]
    assert set(described.learned_at) == {edit.event.recorded_at for edit in edits}


def test_evidence_lists_only_the_retractions_that_are_in_force(books):
    books.record(owner("Tern", id="e"), *(retraction("e", id=name) for name in "abc"), retraction("b", id="back"))
    now = books.now
    edit, taking_back = (evidence_of(now, now.log.by_identity("default", name)) for name in ("e", "back"))
    assert ([one.id for one in edit.retractions], edit.holding.total) == (["a", "c"], 0)
    assert taking_back.target_is_retracted
