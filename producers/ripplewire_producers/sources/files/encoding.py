"""Which encoding a text file is in."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.files.content import Content
from ripplewire_producers.sources.files.rows import UnreadableFile

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_ESCAPED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")
# Western text has no long runs of accents, no unassigned bytes, and no symbols or odd capitals inside words.
_NOT_WINDOWS_1252 = re.compile(
    rb"[\xc0-\xff]{4}|[\x81\x8d\x8f\x90\x9d]|[a-z][\x8a\x8c\x8e\x9f]"
    rb"|[A-Za-z][\x80\x82-\x84\x86-\x89\x8b\x98\xa1-\xa5\xb1\xb3\xb6\xb9\xbc-\xbf][a-z]"
)
# Stands for a byte that could not be decoded. Events refuse it, so only its own row is lost.
_UNDECODABLE = "\udcff"
codecs.register_error("ripplewire", lambda error: (_UNDECODABLE, error.end))


def check_encoding(name: str) -> None:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise InvalidInput("--encoding", f"{name!r} is not an encoding; try utf-8, windows-1250 or shift-jis") from None


def detect_encoding(content: Content) -> str:
    head = content.head()[:4096]
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if head.count(0) > len(head) // 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    valid = invalid = 0
    for chunk in content.chunks():
        if not chunk.isascii():
            text = decoder.decode(chunk)
            valid, invalid = valid + _DECODED.subn("", text)[1], invalid + _ESCAPED.subn("", text)[1]
    if valid >= invalid + len(decoder.decode(b"", final=True)):
        return "utf-8"
    for chunk in content.chunks():
        if odd := _NOT_WINDOWS_1252.search(chunk):
            raise _unknown_encoding(chunk[max(0, odd.start() - 2_000) : odd.end() + 20_000])
    return "windows-1252"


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


def _unknown_encoding(sample: bytes) -> UnreadableFile:
    from charset_normalizer import from_bytes

    guess = from_bytes(sample).best()
    likely = f" (perhaps {guess.encoding})" if guess else ""
    return UnreadableFile(
        f"it is not UTF-8 or UTF-16, and does not look like Windows-1252; name its encoding with --encoding{likely}"
    )
