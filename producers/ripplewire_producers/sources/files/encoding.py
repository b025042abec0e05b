"""Which encoding a text file is in."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import IO

from charset_normalizer import from_bytes

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.files.content import Content
from ripplewire_producers.sources.files.rows import UnreadableFile

# Left to choose among all code pages, the library takes much Western text for Central European or Baltic.
_DETECTED = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# The whole file must decode, but only its start is judged as text: a column of "€5" looks too messy to be UTF-8.
_JUDGED_BYTES = 32
# Stands for a byte that could not be decoded. Events refuse it, so only its own row is lost.
_UNDECODABLE = "\udcff"
codecs.register_error("ripplewire", lambda error: (_UNDECODABLE, error.end))


def check_encoding(name: str) -> None:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise InvalidInput("--encoding", f"{name!r} is not an encoding; try utf-8, windows-1250 or shift-jis") from None


def detect_encoding(content: Content) -> str:
    with content.open() as file:
        match = from_bytes(
            file.read(),
            steps=1,
            chunk_size=_JUDGED_BYTES,
            threshold=inf,
            cp_isolation=_DETECTED,
            preemptive_behaviour=False,
        ).best()
    if match is None:
        raise UnreadableFile("it is not UTF-8, UTF-16 or Windows-1252; name its encoding with --encoding")
    return codecs.lookup(match.encoding).name


@contextmanager
def open_text(content: Content, encoding: str) -> Iterator[IO[str]]:
    """Without its byte-order mark, and with every kind of line break read as a line feed."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with content.open() as file:
        try:
            yield io.TextIOWrapper(file, codec, errors="ripplewire")
        except UnicodeError as error:
            raise UnreadableFile(f"it is not {encoding}: {error}") from None


def undecodable(text: str) -> bool:
    return _UNDECODABLE in text
