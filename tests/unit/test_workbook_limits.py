"""A small workbook cannot unpack into endless work."""

import io
import zipfile

import openpyxl
import pytest

from ripplewire_producers.sources.files.columns import ColumnMap
from ripplewire_producers.sources.files.rows import UnreadableFile
from ripplewire_producers.sources.files.workbooks import read_workbook

SHEET = "xl/worksheets/sheet1.xml"


def read_with(rows, prologue=""):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["subject", "relation", "object"])
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            part = source.read(name).decode()
            target.writestr(
                name, prologue + part.replace("</sheetData>", rows + "</sheetData>") if name == SHEET else part
            )
    return list(read_workbook(changed, None, ColumnMap(), lambda _: None))


def text_cell(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (lambda: "<row>" + "<c/>" * 1_000_000 + "</row>", "row 2 of a sheet has more cells"),
        (lambda: "<row>" + text_cell("a" * 20_000_000) + "</row>", "row 2 of a sheet takes more than 8,000,000 bytes"),
        (lambda: '<row r="2000000000"/>', "past row 1,048,576"),
        (lambda: '<row><c r="XFD2"/></row>' * 10_000, "nearly all blank"),
    ],
)
def test_a_workbook_past_a_limit_is_refused(rows, reason):
    with pytest.raises(UnreadableFile, match=reason):
        read_with(rows())


def test_an_xml_entity_is_refused():
    with pytest.raises(UnreadableFile, match="declares an XML entity"):
        read_with("", prologue='<!DOCTYPE worksheet [<!ENTITY a "b">]>')


def test_a_row_after_a_gap_keeps_its_number():
    [row] = read_with(f'<row r="50000">{text_cell("Acme")}{text_cell("owner")}{text_cell("Bo")}</row>')
    assert (row.line, row.value) == (50_000, {"subject": "Acme", "relation": "owner", "object": "Bo"})
