"""A file's bytes, which can be read more than once whether they came gzipped or through a pipe."""

import gzip
import hashlib
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from ripplewire_producers.sources.files.rows import UnreadableFile

_CHUNK = 1 << 20


class Content:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._readers: list[IO[bytes]] = []
        with path.open("rb") as file:
            self._is_gzipped = file.read(2) == b"\x1f\x8b"
        digest, self.size = hashlib.sha256(), 0
        for chunk in self.chunks():
            digest.update(chunk)
            self.size += len(chunk)
        self.digest = digest.hexdigest()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with cast(IO[bytes], gzip.open(self._path) if self._is_gzipped else self._path.open("rb")) as file:
            self._readers.append(file)
            try:
                yield file
            finally:
                self._readers.remove(file)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as file:
            while chunk := file.read(_CHUNK):
                yield chunk

    def head(self) -> bytes:
        with self.open() as file:
            return file.read(_CHUNK)

    def fraction_read(self) -> float:
        """How far the longest-running reader has come."""
        return self._readers[0].tell() / self.size if self._readers and self.size else 1.0


@contextmanager
def open_content(file: str | bytes) -> Iterator[Content]:
    """A path, `-` for standard input, or the bytes. A pipe is copied, since ids depend on the whole content."""
    with ExitStack() as stack:
        try:
            if isinstance(file, bytes):
                path = _copied(io.BytesIO(file), stack)
            elif file == "-":
                path = _copied(sys.stdin.buffer, stack)
            elif not (path := Path(file)).is_file():
                path = _copied(stack.enter_context(path.open("rb")), stack)
            content = Content(path)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UnreadableFile(f"the gzip data is damaged or cut short ({error})") from None
        except OSError as error:
            raise UnreadableFile(error.strerror or str(error)) from None
        yield content


def _copied(pipe: IO[bytes], stack: ExitStack) -> Path:
    copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="ripplewire-"))  # noqa: SIM115
    shutil.copyfileobj(pipe, copy)
    copy.flush()
    return Path(copy.name)
