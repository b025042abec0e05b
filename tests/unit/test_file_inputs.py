"""Ordinary files that are easily misread, and wide tables."""

import io
import json
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from ripplewire_producers import InvalidInput
from ripplewire_producers.events import parse_event
from ripplewire_producers.moments import END_OF_TIME
from ripplewire_producers.sources.files.columns import ColumnMap
from ripplewire_producers.sources.files.content import open_content
from ripplewire_producers.sources.files.number_formats import number_text
from ripplewire_producers.sources.files.reading import EventFile, FileOptions
from ripplewire_producers.sources.files.rows import UnreadableFile
from ripplewire_producers.sources.files.wide import WideColumns

INPUTS = Path(__file__).parents[1] / "inputs"
HEADER = "subject,relation,object\n"
WIDE = "Firms, 2024\nId,Name,Date,Board,Note\n1,Acme,1999,Ana; Bo,N/A\n2,Bolt,,Cy,NA\n"


def opened(saved, **options):
    body = saved.read_bytes() if isinstance(saved, Path) else saved.encode() if isinstance(saved, str) else saved
    with open_content(body) as content:
        file = EventFile(content, FileOptions(**options))
        return list(file.rows()), list(file.remarks)


def read(saved, **options):
    return opened(saved, **options)[0]


def objects(rows):
    return [row.value["object"] for row in rows if not row.problem]


def bad_lines(rows):
    return [row.line for row in rows if row.problem]


def edits(rows):
    parts = ("op", "subject", "relation", "object")
    return [" ".join(str(row.value[part]) for part in parts if part in row.value) for row in rows if not row.problem]


def test_a_repeated_id_is_named_with_the_way_out():
    pairs = ["subject=name", "relation=type", "object=position"]
    rows = read(INPUTS / "06-person-id.csv", columns=ColumnMap(pairs))
    assert bad_lines(rows) == [3]
    assert "line 2" in str(rows[1].problem) and "--map subject_id=id" in str(rows[1].problem)
    rows = read(INPUTS / "06-person-id.csv", columns=ColumnMap([*pairs, "subject_id=id"]))
    assert (bad_lines(rows), len({row.value["id"] for row in rows})) == ([], 3)


def test_an_id_may_come_again_with_the_same_content_or_from_another_source():
    assert bad_lines(read("id,source,subject,relation,object\n1,x,a,b,c\n1,x,a,b,c\n1,y,a,b,d\n1,y,a,b,e\n")) == [5]


@pytest.mark.parametrize(
    ("saved", "kept"),
    [
        (INPUTS / "07-stray-quote.tsv", ["Tern Records", 'vinyl 12"', "Elm Audio"]),
        (HEADER + 'a,b,"open\nc,d,12"\ne,f,g\n', ['12"', "g"]),
        (HEADER + '"a,b,open\nc,d,e\n\nf,g,12"\n', ["e", '12"']),
        (HEADER.replace("\n", ",url\n") + 'a,b,"open\nc,d,e\nf,g,12",x\n', ["e", '12"']),
        ('subject, relation, object\na, b, "open\nc, d, 12"\n', ['12"']),
    ],
)
def test_a_stray_quote_that_a_later_one_closes_swallows_no_row(saved, kept):
    rows = read(saved)
    assert (objects(rows), bad_lines(rows)) == (kept, [2])


@pytest.mark.parametrize(
    "value", ["1 Main St\nSpringfield, IL, 62701", "a, b, c\nd, e, f\ng, h, i", "sold\n1,200,000,000,000 units"]
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_value_of_several_lines_stays_one_value(value, separator):
    header, row = ["subject", "relation", "object", "url", "source"], ["a", "b", f'"{value}"', "c", "d"]
    assert objects(read(f"{separator.join(header)}\n{separator.join(row)}\n")) == [value]


def event(number):
    return {"subject": "a", "relation": "b", "object": str(number)}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "documents",
    [
        [{"events": [event(1), event(2)]}, {"events": []}, {"events": [event(3)], "next": {"page": [2]}}],
        [event(1), {"data": [event(2)], "count": 1}, event(3)],
        [{"events": [event(1)]}, event(2), {"items": [event(3)]}],
        [{"events": [event(1)], "errors": [{"code": 1}], "late": [event(2), event(3)]}],
        [[{"events": [event(1), event(2)]}, {"events": [event(3)]}]],
    ],
)
def test_every_wrapped_array_is_read(documents, indent):
    rows = read("\n".join(json.dumps(document, indent=indent) for document in documents))
    assert (objects(rows), bad_lines(rows)) == (["1", "2", "3"], [])


def test_wrapped_arrays_larger_than_the_buffer_lose_nothing_and_a_broken_line_costs_only_itself():
    page = json.dumps({"events": [event(n) for n in range(6_000)]})
    assert len(objects(read(f"{page}\n{page}\n"))) == 12_000
    line = json.dumps({"events": [event(1)]})
    rows = read(f"{line}\n{line[:-9]}\n{line}\n")
    assert (objects(rows), bad_lines(rows)) == (["1", "1"], [2])


def test_a_workbook_keeps_its_currency_and_scale():
    assert objects(read(INPUTS / "08-unit-in-format.xlsx")) == ["$2.5 bn", "$900 m"]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (1234.567, "#,##0.00", "1234.567"),
        (1234.5, "#,##0.00\\ [$€-407]", "1234.5 €"),
        (12.5, "[$£-809]0.00", "£12.50"),
        (5, "[$USD]#,##0", "USD 5"),
        (-5, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "-$5"),
        (0, '$#,##0;($#,##0);"-"', "$0"),
        (2_540_000, '$0.0,,"m"', "$2.54m"),
        (2_540_000, "#,##0,", "2540000"),
        (1500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "1.5K"),
        (15, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "15"),
        (72, 'General" kg"', "72 kg"),
        (3, "0\\ \\k\\m", "3 km"),
        (0.125, "0.0%", "12.5%"),
        (12, '0"%"', "12%"),
        (0.05, "+0%;-0%", "5%"),
        (42, "[Red]00000", "00042"),
        (1.5, "# ?/?", "1.5"),
        (12000, "0.00E+00", "12000"),
        (5551234567, "(000) 000-0000", "5551234567"),
    ],
)
def test_a_number_keeps_the_unit_that_its_format_shows_and_all_its_digits(value, number_format, text):
    assert number_text(value, number_format) == text


def term(start, end, zone=UTC):
    [row] = read(f"subject,relation,object,valid_from,valid_to\na,b,c,{start},{end}\n")
    assert not row.problem
    valid_to = parse_event(row.value, zone).valid_to
    return valid_to and valid_to.text(zone)


@pytest.mark.parametrize(
    ("start", "end", "meant"),
    [
        ("1907", "1907", "1908"),
        ("1907-05-03", "1907", "1908"),
        ("2024-12", "2024-12", "2025-01"),
        ("2024-01", "2024-01", "2024-02"),
        ("31.03.2024", "31.03.2024", "2024-04-01"),
        ("2024-03-31 10:00", "2024-03-31", "2024-04-01"),
        ("1905", "1907", "1907"),
        ("2020", "Infinity", None),
        ("-infinity", "infinity", None),
    ],
)
def test_a_term_that_ends_in_the_period_of_its_start_holds_through_it(start, end, meant):
    assert term(start, end, ZoneInfo("Europe/Berlin")) == meant


def test_a_term_that_ends_before_it_starts_is_still_refused():
    with pytest.raises(InvalidInput, match="valid_to"):
        term("1908", "1907")


def test_a_file_can_be_added_from_a_date_and_its_rows_then_have_other_ids():
    saved = "subject,relation,object,op,valid_from\na,b,c,,\na,b,d,end,2020\na,,e,alias,\n"
    plain, added = read(saved), read(saved, op="add", valid_from="2024")
    assert [(row.value["op"], row.value.get("valid_from")) for row in added] == [
        ("add", "2024"),
        ("end", "2020"),
        ("alias", None),
    ]
    assert not {row.value["id"] for row in plain} & {row.value["id"] for row in added}


def test_a_row_keeps_the_id_that_it_has_always_had():
    assert [row.value["id"] for row in read(HEADER + "a,b,c\n", source="x", op="set")] == ["53b07397d32950b7-000000001"]


def test_a_wide_table_gives_an_event_for_each_value():
    rows, remarks = opened(WIDE, columns=WideColumns("name", "ID", split=["Board"]))
    assert edits(rows) == ["Acme Date 1999", "Acme Board Ana", "add Acme Board Bo", "Bolt Board Cy", "Bolt Note NA"]
    assert [row.value["subject_id"] for row in rows] == ["1", "1", "1", "2", "2"]
    assert remarks == ["a cell that says N/A counts as empty (first at line 3)"]


def test_columns_are_picked_renamed_and_mapped_to_dates():
    columns = WideColumns("Name", pairs=["valid_from=Date"], only=["id"], rename=["Board=director"])
    rows = read(WIDE, columns=columns)
    assert edits(rows) == ["Acme Id 1", "Acme director Ana; Bo", "Bolt Id 2", "Bolt director Cy"]
    assert [row.value.get("valid_from") for row in rows] == ["1999", "1999", None, None]
    assert edits(read(WIDE, columns=WideColumns("Name", skip=["Id", "Date", "Board"]))) == ["Bolt Note NA"]


def test_wide_json_and_workbooks_read_as_csv_does():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["Name", "Board", "Size"], ["Acme", "Ana\nBo", 5], ["Bolt", "#REF!", 7]):
        book.active.append(row)
    book.save(saved)
    rows = read(saved.getvalue(), columns=WideColumns("Name", split=["Board=\\n"]))
    expected = ["Acme Board Ana", "add Acme Board Bo", "Acme Size 5", "Bolt Size 7"]
    assert (edits(rows), bad_lines(rows)) == (expected, [3])
    objects = [{"Name": "Acme", "Board": ["Ana", "Bo"], "Size": 5}, {"Name": "Bolt", "Board": None, "Size": 7}]
    assert edits(read(json.dumps(objects), columns=WideColumns("Name"))) == expected


def test_a_wide_row_with_no_key_is_a_problem_and_a_repeated_key_adds():
    rows = read("Name,Code\nFox,A\n,B\nFOX,C\n", columns=WideColumns("Name"))
    assert (edits(rows), bad_lines(rows)) == (["Fox Code A", "add FOX Code C"], [3])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (ColumnMap(), "--key Name"),
        (WideColumns("Firm"), "no header has the column 'Firm'.*Id, Name"),
        (WideColumns("Name", "ISIN"), "--key-id names the column 'ISIN'"),
        (WideColumns("Name", rename=["Bord=director"]), "--rename names the column 'Bord'"),
    ],
)
def test_a_wide_table_that_would_be_misread_is_refused_with_the_flag(columns, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(WIDE, columns=columns)


def test_wide_json_without_a_key_suggests_one():
    assert "--key name" in opened('{"name": "Acme", "size": 5}')[1][0]


def test_rule_columns_are_fields_only_in_a_rule():
    rule, fact = read("op,subject,relation,object,For source,Rank\nrule,,,,wire,10\nset,a,b,c,,3\n")
    assert json.loads(parse_event(rule.value).rule) == {"for_source": "wire", "rank": 10}
    assert fact.value["meta"] == {"Rank": "3"}
    assert json.loads(parse_event(read("op,relation,values\nrule,board,many\n")[0].value).rule) == {"values": "many"}


def test_the_last_second_of_the_calendar_is_open_in_a_zone_where_it_would_overflow():
    rows = read(INPUTS / "11-end-of-time.csv")
    assert [parse_event(row.value, ZoneInfo("America/New_York")).valid_to is None for row in rows] == [False, True]


def test_na_is_an_id_in_a_wide_table():
    rows = read("Code,Name,Seat\nNA,Namibia,Windhoek\nN/A,Kosovo,Pristina\n", columns=WideColumns("Name", "Code"))
    assert [row.value.get("subject_id") for row in rows] == ["NA", None]


@pytest.mark.parametrize(("last_row", "is_remarked"), [(",Grand Total,9", True), ("7,Total,9", False)])
def test_a_row_that_may_be_a_sum_is_kept_and_pointed_out(last_row, is_remarked):
    rows, remarks = opened(f"Id,Name,Staff\n1,Acme,4\n{last_row}\n", columns=WideColumns("Name", "Id"))
    assert (objects(rows), any("if it is a sum" in remark for remark in remarks)) == (["4", "9"], is_remarked)


@pytest.mark.parametrize("end", ["99991231", "12/31/9999 11:59 PM", "31-DEC-9999", "9999-12-31 23:59:59-05", "2958465"])
def test_the_year_9999_is_open_however_it_is_written(end):
    [row] = read(f"subject,relation,object,from,to\nAcme,CEO,Bo,2020,{end}\n")
    assert row.problem is None
    valid_to = parse_event(row.value, ZoneInfo("America/New_York")).valid_to
    assert valid_to is None or valid_to.micros >= END_OF_TIME
