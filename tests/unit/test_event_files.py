"""A file as people save it gives the same events as a clean one."""

import gzip
import io
import json
from datetime import date

import openpyxl
import pytest

from ripplewire_producers import InvalidInput
from ripplewire_producers.sources.dates import iso_date
from ripplewire_producers.sources.files.columns import ColumnMap
from ripplewire_producers.sources.files.content import open_content
from ripplewire_producers.sources.files.reading import EventFile, FileOptions
from ripplewire_producers.sources.files.rows import UnreadableFile

EVENTS = [
    {"subject": "Acme, Inc.", "relation": "CEO", "object": "Ana Núñez", "valid_from": "2019-03-25"},
    {"subject": "Elm", "relation": "mayor", "object": "Cy Roe", "valid_from": "2024-01-05"},
]
CSV = 'subject,relation,object,valid_from\n"Acme, Inc.",CEO,Ana Núñez,2019-03-25\nElm,mayor,Cy Roe,2024-01-05\n'
LINES = "\n".join(json.dumps(event, ensure_ascii=False) for event in EVENTS)


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def dated(first, second):
    return CSV.replace("2019-03-25", first).replace("2024-01-05", second)


SAVED = {
    "csv": CSV,
    "byte-order mark and CRLF": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "carriage returns": CSV.replace("\n", "\r"),
    "UTF-16": CSV.encode("utf-16"),
    "UTF-16 with no mark": CSV.encode("utf-16-be"),
    "Windows-1252": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "title, semicolons, odd headers and empty rows": "Changes, 2024;;;\n\n SUBJECT ;Relation;Object;Valid From\n;;;\n"
    "Acme, Inc.;CEO; Ana Núñez ;25.03.2019\n\nElm;mayor;Cy Roe;05.01.2024;\n",
    "tabs and an index": "\tsubject\trelation\tobject\tvalid_from\n0\tAcme, Inc.\tCEO\tAna Núñez\t20190325\n"
    "1\tElm\tmayor\tCy Roe\t2024/1/5",
    "joined files": CSV.replace("Elm", "subject,relation,object,valid_from\nElm"),
    "month names": dated('"March 25, 2019"', "5 Jan 2024"),
    "month first": dated("3/25/2019", "1/5/2024"),
    "day first": dated("25/03/2019", "05/01/2024"),
    "serial dates": dated("43549", "45296"),
    "JSON Lines": LINES,
    "JSON Lines in UTF-16": LINES.encode("utf-16"),
    "array": json.dumps(EVENTS),
    "indented array": json.dumps(EVENTS, indent=2),
    "array with an item a line": "[\n" + LINES.replace("\n", ",\n") + ",\n]",
    "wrapped array": json.dumps({"events": EVENTS}),
    "indented objects": "\n".join(json.dumps(event, indent=2) for event in EVENTS),
    "xlsx": workbook(
        Notes=[["Read me"]],
        Changes=[
            ["Changes"],
            [],
            ["Subject", "Relation", "Object", "Valid from"],
            ["Acme, Inc.", "CEO", "Ana Núñez", date(2019, 3, 25)],
            ["Elm", "mayor", "Cy Roe", 45296],
        ],
    ),
}


@pytest.fixture
def read(tmp_path):
    def rows(saved, **options):
        path = tmp_path / "file"
        path.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        with open_content(str(path)) as content:
            return list(EventFile(content, FileOptions(**options)).rows())

    return rows


def events(rows):
    return [{name: value for name, value in row.value.items() if name != "id"} for row in rows if not row.problem]


def problems(rows):
    return [(row.line, row.problem.field) for row in rows if row.problem]


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_same_events(read, form):
    rows = read(SAVED[form])
    assert (events(rows), problems(rows)) == (EVENTS, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("value", ["€5", "François Côté", "Søren Kierkegård", "½ ¾ ©®™", "Zoë, encoding: cp1252"])
def test_accents_and_symbols_survive_every_detected_encoding(read, encoding, value):
    saved = "subject,relation,object\n" + f'a,b,"{value}"\n' * 30
    assert {event["object"] for event in events(read(saved.encode(encoding)))} == {value}


def test_one_late_accent_decides_the_encoding(read):
    saved = "subject,relation,object,text\n" + f"a,b,c,{'x' * 30_000}\n" * 40 + "a,b,Zoë\n"
    assert events(read(saved.encode("cp1252")))[-1]["object"] == "Zoë"


def test_a_named_encoding_is_obeyed_and_a_byte_outside_it_spoils_only_its_row(read):
    assert (
        events(read(CSV.replace("Núñez", "Петрова").encode("cp1251"), encoding="cp1251"))[0]["object"] == "Ana Петрова"
    )
    rows = read(CSV.encode().replace(b"Elm", b"Oak,mayor,Ren\xe9,2020\nElm"), encoding="utf-8")
    assert (events(rows), problems(rows)) == (EVENTS, [(3, "object")])


def test_a_file_that_is_taken_for_windows_1252_says_so(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(CSV.encode("cp1252"))
    with open_content(str(path)) as content:
        file = EventFile(content, FileOptions())
        list(file.rows())
    assert ["Windows-1252, and line 2 has 'Núñez'" in remark for remark in file.remarks] == [True]


def test_ids_come_from_the_content_and_sort_in_row_order(read):
    long = "subject,relation,object\n" + "a,b,c\n" * 12
    ids, zipped, edited = (
        [row.value["id"] for row in read(s)] for s in (long, gzip.compress(long.encode()), long + " ")
    )
    assert ids == sorted(set(ids)) == zipped
    assert not set(ids) & set(edited)


@pytest.mark.parametrize("other", ["2019-03-25", "02/02/2020"])
def test_a_date_that_nothing_settles_is_refused_with_the_flag_that_would(read, other):
    saved = dated(other, "03/04/2025")
    assert "--date-order" in str(read(saved)[1].problem)
    assert read(saved, date_order="mdy")[1].value["valid_from"] == "2025-03-04"


def test_dates_that_contradict_each_other_settle_nothing(read):
    assert problems(read(dated("25/03/2019", "03/25/2019") + "Oak,mayor,Di Fox,03/04/2025")) == [(4, "valid_from")]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Mon, 25 Mar 2019 14:30:00 +0100", "2019-03-25T14:30:00+01:00"),
        ("3/25/2019 12:05 AM", "2019-03-25T00:05:00"),
        ("25-Mar-19", "2019-03-25"),
        ("25-Mar-69", "1969-03-25"),
        ("25. März 2019", "2019-03-25"),
        ("1st of Sept. 2020", "2020-09-01"),
        ("March 2019", "2019-03"),
        ("2019", "2019"),
    ],
)
def test_a_date_keeps_its_meaning_and_precision(written, meant):
    assert iso_date(written, "time", None, 1950) == meant


@pytest.mark.parametrize(
    "written", ["31.02.2019", "Mar-19", "25-Mar-19", "12", "soon", "1 May 2020 10:00 EST", "1 May 2020?"]
)
def test_what_is_not_clearly_a_date_is_refused(written):
    with pytest.raises(InvalidInput):
        iso_date(written, "time")


@pytest.mark.parametrize(
    ("saved", "line"),
    [
        (CSV.replace("Elm", 'Oak,mayor,"Di Fox,2020\nElm'), 3),
        (CSV.replace("Elm", "Oak, Ohio,mayor,Di Fox,2020\nElm"), 3),
        ("{oops\n" + LINES, 1),
        (LINES.replace("\n", "\n[1, 2]\n"), 2),
        ("[" + LINES.replace("\n", ',\n{"subject": oops, "meta": {"a": "}"}},\n') + "]", 2),
        ("[" + LINES.replace("\n", ",\n") + ',\n{"subject": "cut', 3),
    ],
)
def test_a_bad_row_is_reported_by_line_and_spoils_no_other(read, saved, line):
    rows = read(saved)
    assert (events(rows), [row.line for row in rows if row.problem]) == (EVENTS, [line])


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_larger_than_the_buffer_loses_no_item(read, indent):
    many = [{"subject": f'a "{n}" }}], {{' * 9, "relation": "b", "object": str(n), "meta": [{}]} for n in range(5_000)]
    assert events(read(json.dumps(many, indent=indent))) == many


def test_other_column_names_are_mapped_and_extra_columns_kept(read):
    saved = "Firm,Role,Holder,Desk\nAcme,CEO,Bo Lind,business\n"
    with pytest.raises(UnreadableFile, match=r"Firm, Role, Holder.*--map"):
        read(saved)
    assert events(read(saved, columns=ColumnMap(["subject=firm,relation=Role", "Holder=object"]))) == [
        {"subject": "Acme", "relation": "CEO", "object": "Bo Lind", "meta": {"Desk": "business"}}
    ]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CSV.replace("valid_from", "valid_form"), "--map 'valid_from=valid_form'"),
        (CSV.replace("valid_from", "Object"), "two columns hold object"),
        (CSV.replace("Ana Núñez", "東京、大阪").encode("shift_jis"), "--encoding"),
        (gzip.compress(CSV.encode(), mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04 and nothing else", "not an xlsx"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_whole(read, saved, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(saved)


def test_an_edit_that_benchmark_cases_share_comes_out_once_under_its_short_label(read):
    rewrite = {"subject": "Elm", "prompt": "{} is run by", "relation_id": "P6", "target_new": {"str": "Cy Roe"}}
    chain = {"new_triples": [["Q1", "P6", "Q2"]], "new_triples_labeled": [["Elm", "mayor", "Cy Roe"]]}
    cases = [{"requested_rewrite": [rewrite], "orig": chain}] * 2 + [
        {"requested_rewrite": rewrite | {"subject": "Oak"}}
    ]
    assert events(read(json.dumps(cases))) == [
        {"subject": "Elm", "relation": "mayor", "object": "Cy Roe"},
        {"subject": "Oak", "relation": "is run by", "object": "Cy Roe"},
    ]
