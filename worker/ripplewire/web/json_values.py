"""Counting a JSON document's values as it arrives, without building them."""


class ValueCounter:
    """Each value in an array or object follows a comma or an opening bracket. An empty one counts as holding one."""

    def __init__(self) -> None:
        self._count = 0
        self._is_in_string = False
        self._open_escape = b""

    def add(self, chunk: bytes) -> int:
        """The count so far. Chunks may be cut anywhere."""
        # Only UTF-16 and UTF-32 hold NUL. Their bytes do not show where strings end, so those are counted too.
        counted = chunk if b"\0" in chunk else self._outside_strings(chunk)
        self._count += sum(map(counted.count, (b",", b"[", b"{")))
        return self._count

    def _outside_strings(self, chunk: bytes) -> bytes:
        plain = (self._open_escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if plain.endswith(b"\\") else b""
        pieces = plain.split(b'"')
        outside = pieces[1::2] if self._is_in_string else pieces[::2]
        if len(pieces) % 2 == 0:
            self._is_in_string = not self._is_in_string
        return b"".join(outside)
