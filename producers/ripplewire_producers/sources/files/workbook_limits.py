"""A workbook's archive that measures each part as it is read, since openpyxl holds whole rows and parts in memory."""

import io
import zipfile
from typing import IO, Any
from xml.parsers import expat

from ripplewire_producers.sources.files.rows import UnreadableFile

LAST_ROW = 1_048_576  # Excel's own
ROW_BYTES = 8_000_000
_ROW_ELEMENTS = 100_000  # six for each of Excel's 16,384 columns
_SHARED_TEXTS = 5_000_000
# Styles, links, merged cells and the like.
_OTHER_BYTES, _OTHER_ELEMENTS = 64_000_000, 1_000_000
_CHUNK = 1 << 16


class LimitedArchive(zipfile.ZipFile):
    def open(self, name: str | zipfile.ZipInfo, *arguments: Any, **options: Any) -> IO[bytes]:
        return io.BufferedReader(_MeasuredPart(super().open(name, *arguments, **options)), _CHUNK)


class _MeasuredPart(io.RawIOBase):
    """A record is a sheet's row or a shared text. openpyxl lets go of each once it is read, and keeps all else."""

    def __init__(self, part: IO[bytes]) -> None:
        self._part = part
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.EntityDeclHandler = self._refuse_entity
        self._is_xml = True
        self._record: str | None = None
        self._depth = 0  # within the record
        self._rows = self._row_number = self._texts = 0
        self._record_bytes = self._record_elements = 0
        self._other_bytes = self._other_elements = 0
        self._has_met_record = False

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._part.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        chunk = self._part.read(min(len(buffer), _CHUNK))
        self._has_met_record = False
        try:
            if self._is_xml:
                self._parser.Parse(chunk)
        except expat.ExpatError:
            self._is_xml = False  # A picture, or damage that openpyxl will report.
        if self._record:
            self._record_bytes += len(chunk)
        elif not self._has_met_record:
            self._other_bytes += len(chunk)
        self._check()
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._record:
            self._depth += 1
            self._record_elements += 1
        elif tag.endswith("/main row"):
            self._rows += 1
            self._row_number = int(float(attributes.get("r", self._row_number + 1)))
            if max(self._rows, self._row_number) > LAST_ROW:
                raise _too_large(f"a sheet goes on past row {LAST_ROW:,}, which is the last that Excel has")
            self._begin_record(f"row {self._row_number:,} of a sheet")
        elif tag.endswith("/main si"):
            self._texts += 1
            self._begin_record("one of its cells")
        else:
            self._other_elements += 1

    def _begin_record(self, place: str) -> None:
        self._record, self._has_met_record = place, True
        self._record_bytes = self._record_elements = 0

    def _end(self, _tag: str) -> None:
        if self._depth:
            self._depth -= 1
        else:
            self._record = None

    def _check(self) -> None:
        if self._record and self._record_elements > _ROW_ELEMENTS:
            raise _too_large(f"{self._record} has more cells or pieces of text than Excel allows")
        if self._record and self._record_bytes > ROW_BYTES:
            raise _too_large(f"{self._record} takes more than {ROW_BYTES:,} bytes")
        if self._texts > _SHARED_TEXTS:
            raise _too_large(f"it has more than {_SHARED_TEXTS:,} different texts")
        if self._other_bytes > _OTHER_BYTES or self._other_elements > _OTHER_ELEMENTS:
            raise _too_large(f"its part {self._part.name} holds too much besides cells")

    def _refuse_entity(self, *_: object) -> None:
        raise _too_large(f"its part {self._part.name} declares an XML entity, which could unpack to any size")


def _too_large(reason: str) -> UnreadableFile:
    return UnreadableFile(f"{reason}; mend that, or save it as CSV")
