"""A table as all that its source now says."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ripplewire.ingest.snapshots import publishing
from ripplewire.ledger import undo
from ripplewire.ledger.archive import export_lines, import_lines
from ripplewire.ledger.ledger import Ledger
from ripplewire_producers import InvalidInput
from ripplewire_producers.snapshots import snapshot_request, table_bytes

HEADER = "Id,Name,CEO,Seat\n"
STEADY = "".join(f"{n},Firm {n},Boss {n},Town {n}\n" for n in range(10, 19))
FIRST = HEADER + "1,Acme,Ana,Lyon\n2,Bolt,Bo,Lima\n" + STEADY


class Source:
    def __init__(self, ledger, namespace):
        self.ledger, self.namespace = ledger, namespace

    def publish(self, table, valid_from=None, **how):
        how = {"key": "Name", "key_id": "Id", "source": "register", "namespace": self.namespace} | how
        body = table_bytes(table.encode() if isinstance(table, str) else table)
        return publishing.publish_snapshot(self.ledger, body, snapshot_request(valid_from=valid_from, **how))

    def publish_long(self, rows, valid_from=None, **how):
        table = "subject,relation,object,valid_from,valid_to\n" + "".join(f"Elm,mayor,{row}\n" for row in rows)
        return self.publish(table, valid_from, key=None, key_id=None, force=True, **how)

    def edit(self, **event):
        [receipt] = self.ledger.record([{"source": "desk", "namespace": self.namespace} | event])
        assert receipt.status == "recorded", receipt.reason

    def facts(self, subject, relation=None, at=None):
        snapshot = self.ledger.snapshot(self.namespace, at)
        return snapshot.read(snapshot.entity(subject), relation).facts

    def values(self, subject, relation=None, at=None):
        return sorted(fact.object for fact in self.facts(subject, relation, at))


@pytest.fixture
def source(shared_ledger, namespace):
    source = Source(shared_ledger, namespace)
    source.publish(FIRST, "2024-01")
    return source


def counts(difference):
    return difference.entities_in, difference.entities_out, difference.renamed, difference.cells_changed


def test_only_what_changed_is_published_and_the_rest_keeps_its_date(source):
    second = HEADER + "1,Acme,Cy,\n3,Crux,Di,Oslo\n" + STEADY
    shown = source.publish(second, "2024-02", dry_run=True)
    assert (counts(shown), shown.events, shown.published) == ((1, 1, 0, 2), 6, False)
    assert [(row.change, row.subject) for row in shown.changes] == [
        ("out", "Bolt"),
        ("in", "Crux"),
        ("changed", "Acme"),
    ]
    assert [(cell.old, cell.new) for cell in shown.changes[2].cells] == [(["Ana"], ["Cy"]), (["Lyon"], [])]
    before = source.ledger.count(source.namespace)
    assert source.values("Bolt") == ["Bo", "Lima"]
    assert source.publish(second, "2024-02").published
    assert source.ledger.count(source.namespace) == before + 6
    assert [source.values(name) for name in ("Acme", "Bolt", "Crux")] == [["Cy"], [], ["Di", "Oslo"]]
    assert source.values("Bolt", at="2024-01-31") == ["Bo", "Lima"]
    assert {fact.valid_from for fact in source.facts("Firm 10")} == {"2024-01"}


def test_a_value_can_come_back_and_a_replayed_table_changes_nothing(source):
    second = FIRST.replace("Ana", "Cy")
    assert [source.publish(*step).events for step in ((second, "2024-02"), (FIRST, "2024-03"))] == [1, 1]
    assert [source.publish(*step).events for step in ((FIRST, "2024-01"), (second, "2024-02"), (FIRST,))] == [0, 0, 0]
    assert source.values("Acme", "CEO") == ["Ana"]
    with pytest.raises(InvalidInput, match="already has a word from 2024-03"):
        source.publish(FIRST.replace("Bo,", "Di,"), "2024-02-15", force=True)


def test_a_table_corrected_on_its_own_date_wins(source):
    source.publish(FIRST.replace("Ana,Lyon", "Anna,"), "2024-01")
    assert source.values("Acme") == ["Anna"]


def test_a_correction_stands_until_the_source_changes_that_cell(source):
    source.edit(subject="Acme", relation="CEO", object="Ana Berg", valid_from="2024-01")
    source.edit(op="retract", target={"source": "register", "id": source.facts("Acme", "Seat")[0].event_id})
    assert source.publish(FIRST, "2024-02").events == 0
    assert source.values("Acme") == ["Ana Berg"]
    source.publish(FIRST.replace("Ana,Lyon", "Cy,Nice"), "2024-03")
    assert source.values("Acme") == ["Cy", "Nice"]


def test_a_change_that_a_later_edit_overrides_says_so_and_other_sources_are_never_ended(source):
    source.edit(subject="Acme", relation="CEO", object="Ana Berg", valid_from="2024-06")
    source.edit(op="add", subject="Bolt", relation="Seat", object="Cusco", valid_from="2024-01-15")
    [overridden] = source.publish(HEADER + "1,Acme,Cy,Lyon\n" + STEADY, "2024-02").overridden
    assert (overridden.object, overridden.receipt.superseded_by.object) == ("Cy", "Ana Berg")
    assert source.values("Bolt") == ["Cusco"]


def test_what_was_undone_is_published_again(source):
    source.ledger.record(undo.retractions(source.ledger, undo.Selection("register", source.namespace), "undo-1"))
    assert source.publish(FIRST, "2024-01").entities_in == 11
    assert source.values("Acme") == ["Ana", "Lyon"]


def test_a_renamed_entity_answers_to_both_names_and_shows_the_newer(source):
    renamed = FIRST.replace("Acme,Ana", "Acme Group,Cy")
    assert counts(source.publish(renamed, "2024-02")) == (0, 0, 1, 1)
    for name in ("Acme", "Acme Group"):
        assert [(fact.subject, fact.valid_from) for fact in source.facts(name)] == [
            ("Acme Group", "2024-02"),
            ("Acme Group", "2024-01"),
        ]
    assert source.publish(renamed, "2024-03").events + source.publish(FIRST, "2024-01").events == 0
    assert source.publish(renamed.replace("Acme Group", "Acme"), "2024-04").renamed == 1
    assert {fact.subject for fact in source.facts("Acme Group")} == {"Acme"}


def test_rows_that_share_an_id_are_one_entity_in_any_order(source):
    rows = ["5,Fox A,Eve,York\n", "5,Fox B,Eve,Kent\n"]
    assert source.publish(FIRST + "".join(rows), "2024-02").entities_in == 1
    assert source.values("Fox B") == ["Eve", "Kent", "York"]
    assert source.publish(FIRST + "".join(reversed(rows)), "2024-03").events == 0


def test_a_name_that_moves_to_another_id_is_pointed_out_and_holds_on_once_they_are_joined(source):
    [remark] = source.publish(FIRST.replace("1,Acme", "7,Acme"), "2024-02").remarks
    assert remark.endswith("ripplewire alias --of ids 1 7")
    source.edit(op="alias", subject_id="1", object_id="7")
    assert source.publish(FIRST.replace("1,Acme", "7,Acme"), "2024-03").events == 0
    assert source.values("Acme") == ["Ana", "Lyon"]


def test_a_split_cell_changes_value_by_value_and_only_a_new_case_is_a_new_spelling(source):
    source.publish(FIRST.replace("Ana", "O'Neil; Mcleod; Di"), "2024-02", split=["CEO"])
    source.publish(FIRST.replace("Ana", "Eve;McLeod;O’Neil"), "2024-03", split=["CEO"])
    dates = {fact.object: fact.valid_from for fact in source.facts("Acme", "CEO")}
    assert dates == {"O'Neil": "2024-02", "McLeod": "2024-03", "Eve": "2024-03"}


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("", "empty"),
        (HEADER, "empty"),
        (FIRST[: FIRST.index("16,")], "3 of the source's 11 rows"),
        (FIRST.replace("Seat", "Town"), "lacks the column 'Seat'"),
    ],
    ids=["no bytes", "only a header", "cut short", "a column renamed"],
)
def test_a_table_that_ends_much_stops_unless_it_is_forced(source, table, reason):
    assert reason in source.publish(table, dry_run=True).stop
    with pytest.raises(InvalidInput, match=f"force: .*{reason}"):
        source.publish(table)
    assert source.values("Firm 18", "Seat") == ["Town 18"]
    source.publish(table, force=True)
    assert source.values("Firm 18", "Seat") == []


@pytest.mark.parametrize(
    "bad", ['2,Bolt,"Bo,Lima', "2,Bolt,Bo,Lima, Peru", "2,Bolt,#REF!,Lima", f"2,Bolt,{'x' * 9000},Lima"], ids=range(4)
)
def test_a_bad_row_ends_nothing_and_holds_up_no_other(source, bad):
    difference = source.publish(FIRST.replace("2,Bolt,Bo,Lima", bad).replace("Ana", "Cy"), force=True)
    assert [problem.line for problem in difference.problems] == [3]
    assert source.values("Bolt") + source.values("Acme") == ["Bo", "Lima", "Cy", "Lyon"]


def test_a_row_cannot_speak_for_another_source_or_namespace(source):
    rows = [
        {"subject": "Elm", "relation": "mayor", "object": "Cy", **other}
        for other in ({"namespace": "x"}, {"source": "x"})
    ]
    difference = source.publish(rows, key=None, key_id=None, source="towns", force=True)
    assert ([problem.field for problem in difference.problems], difference.events) == (["namespace", "source"], 0)


def test_a_long_table_of_terms_publishes_new_and_corrected_rows(source):
    def mayors(*years):
        return [source.values("Elm", at=year) for year in years]

    source.publish_long(["Ana,2010,2015", "Bo,2015,"], "2024-01", source="towns")
    assert source.publish_long(["Ana,2010,2015", "Bo,2015,2020", "Cy,2020,"], "2024-02", source="towns").events == 2
    assert mayors("2012", "2016", "2021") == [["Ana"], ["Bo"], ["Cy"]]
    source.publish_long(["Di,2019,"], "2024-03", source="towns")
    assert mayors("2012", "2016", "2019", "2021") == [["Ana"], ["Bo"], ["Di"], ["Di"]]
    source.publish_long([], "2024-04", source="towns")
    source.publish_long(["Di,2019,"], "2024-05", source="towns")
    assert mayors("2024-03", "2024-04", "2024-05") == [["Di"], [], ["Di"]]


@pytest.mark.parametrize("seed", range(4))
def test_after_any_run_of_tables_and_interruptions_the_ledger_holds_the_last(
    shared_ledger, namespace, seed, monkeypatch
):
    source, chance, record = Source(shared_ledger, namespace), random.Random(seed), publishing.record

    def stopping_early(database, items):
        record(database, items[: chance.randrange(len(items))])
        raise KeyboardInterrupt

    for year in range(2001, 2007):
        rows = [
            {"Id": n, "Name": f"{chance.choice('AB')}{n}"}
            | {c: chance.sample("xyz", chance.randrange(3)) for c in "pq"}
            for n in chance.sample(range(4), 3)
        ]
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(publishing, "record", stopping_early)
            source.publish(rows, year, force=True)
        source.publish(rows, year, force=True)
        assert source.publish(rows, year, force=True).events == 0
        now = shared_ledger.snapshot(namespace)
        held = [fact for n in range(4) for fact in now.read(now.entity(id=str(n))).facts]
        assert sorted((fact.subject, fact.relation, fact.object) for fact in held) == sorted(
            (row["Name"], column, value) for row in rows for column in "pq" for value in row[column]
        )


def test_runs_that_overlap_publish_the_difference_once(source):
    with ThreadPoolExecutor() as pool:
        runs = pool.map(source.publish, [FIRST.replace("Town", "City")] * 3)
    assert sorted(run.events for run in runs) == [0, 0, 9]


def test_an_imported_ledger_remembers_the_last_word(ledger, tmp_path):
    renamed = FIRST.replace("Acme", "Acme Group").replace("2,Bolt,Bo,Lima\n", "")
    with closing((first := Ledger.open(f"sqlite:///{tmp_path / 'first.db'}")).database):
        Source(first, "default").publish(FIRST, "2024-01")
        Source(first, "default").publish(renamed)
        import_lines(ledger, (line.encode() for line in export_lines(first, first.head())))
    source = Source(ledger, "default")
    assert source.publish(renamed).events == 0
    assert source.facts("Acme")[0].subject == "Acme Group"
    assert counts(source.publish(FIRST)) == (1, 0, 1, 0)


@pytest.mark.parametrize(("values", "held"), [("many", ["Cy", "Di"]), ("one", ["Di"])])
def test_a_rule_on_a_relations_values_is_respected(source, values, held):
    source.edit(op="rule", relation="CEO", values=values)
    source.publish(FIRST.replace("Ana", "Cy;Di"), split=["CEO"])
    assert source.values("Acme", "CEO") == held
    source.publish(FIRST.replace("Ana", "Cy"))
    assert source.values("Acme", "CEO") == ["Cy"]


def test_an_outranked_change_says_so_once(source):
    source.edit(op="rule", for_source="desk", rank=5)
    source.edit(subject="Acme", relation="CEO", object="Ana Berg", valid_from="2024-01")
    [overridden] = source.publish(FIRST.replace("Ana", "Cy")).overridden
    assert overridden.receipt.no_effect == "outranked"
    assert (source.publish(FIRST.replace("Ana", "Cy")).events, source.values("Acme", "CEO")) == (0, ["Ana Berg"])


def test_two_entities_can_swap_names(source):
    swapped = FIRST.replace("1,Acme", "1,Bolt").replace("2,Bolt", "2,Acme")
    assert [source.publish(swapped).renamed for _ in range(2)] == [2, 0]
    now = source.ledger.snapshot(source.namespace)
    assert {fact.subject for fact in now.read(now.entity(id="1")).facts} == {"Bolt"}
