"""Excel workbooks (xlsx)."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from typing import IO, Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.files.columns import ColumnMap
from ripplewire_producers.sources.files.number_formats import number_text
from ripplewire_producers.sources.files.rows import Row, UnreadableFile
from ripplewire_producers.sources.files.tables import NoHeader, read_table
from ripplewire_producers.sources.files.wide import WideColumns
from ripplewire_producers.sources.files.workbook_limits import ROW_BYTES, LimitedArchive

# A workbook keeps its distinct texts in one table, which is held in memory.
SHARED_TEXT_BYTES = 256_000_000
# A lone cell in the last column costs as much as a full row. Each filled cell allows for some more blank ones.
_BLANK_CELLS, _BLANKS_FOR_EACH_FILLED = 10_000_000, 200
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    SyntaxError,
    LookupError,
    ValueError,
    TypeError,
    EOFError,
    OSError,
    OverflowError,
)


def read_workbook(
    file: IO[bytes], only_sheet: str | None, columns: ColumnMap, remark: Callable[[str], None]
) -> Iterator[Row]:
    """Every visible sheet that has a header, or the one named."""
    from openpyxl.reader.excel import ExcelReader

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no data
    try:
        _check_size(file)
        reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        reader.archive = LimitedArchive(file)
        reader.read()
        book = reader.wb
        sheets = [s for s in book.worksheets if (s.title == only_sheet if only_sheet else s.sheet_state == "visible")]
        if not sheets:
            raise UnreadableFile(f"it has no sheet {only_sheet!r}; it has {', '.join(book.sheetnames)}")
        headless, has_rows = [], False
        for sheet in sheets:
            try:
                for row in read_table(_cells(sheet, isinstance(columns, WideColumns)), columns, remark):
                    has_rows = True
                    yield row
            except NoHeader as error:
                headless.append((sheet.title, error))
    except _DAMAGE as error:
        raise UnreadableFile(f"it is not an xlsx workbook, or is damaged ({error}); save it as xlsx or CSV") from None
    if headless and not has_rows:
        raise headless[0][1]
    for title, _ in headless:
        remark(f"the sheet {title!r} has no header with the columns to read, and was passed over")


def _check_size(file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        held_whole = (part for part in archive.infolist() if not part.filename.startswith("xl/worksheets/"))
        if any(part.file_size > SHARED_TEXT_BYTES for part in held_whole):
            raise UnreadableFile(f"its texts unpack to more than {SHARED_TEXT_BYTES:,} bytes; save it as CSV")


def _cells(sheet: Any, is_wide: bool) -> Iterator[Row]:
    """A formula's error spoils a row that is one event. In a wide table it will spoil only its cell."""
    sheet.reset_dimensions()  # Some writers state too small a range.
    blanks_left = _BLANK_CELLS
    for number, cells in enumerate(sheet.iter_rows(), 1):
        filled = [cell.value for cell in cells if cell.value is not None]
        blanks_left += len(filled) * _BLANKS_FOR_EACH_FILLED - (len(cells) - len(filled))
        if blanks_left < 0:
            raise UnreadableFile(f"the sheet {sheet.title!r} is nearly all blank cells; delete its unused columns")
        # Many cells can share one long text.
        if sum(len(value) for value in filled if isinstance(value, str)) > ROW_BYTES:
            raise UnreadableFile(f"row {number:,} of the sheet {sheet.title!r} takes more than {ROW_BYTES:,} bytes")
        if not filled:
            continue
        errors = [cell for cell in cells if cell.data_type == "e" and not is_wide]
        problem = InvalidInput(errors[0].coordinate, f"holds the error {errors[0].value}") if errors else None
        texts = ["" if cell.value is None else cell_text(cell.value, cell.number_format or "") for cell in cells]
        yield Row(number, texts, problem, sheet.title)


def cell_text(value: object, number_format: str) -> str:
    """Dates at the precision shown; numbers in full, with the unit and the leading zeros that are shown."""
    if isinstance(value, str):
        return re.sub(r"_x000D_\n?", "\n", value)
    shown = re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", number_format).lower()
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, date):
        if "y" in shown and "d" not in shown and value.day == 1:
            return value.isoformat()[: 4 if "m" not in shown and value.month == 1 else 7]
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return number_text(value, number_format)
    return str(value)
