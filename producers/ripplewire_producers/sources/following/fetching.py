"""Requests to a source: limited in size and time, and obeying what it says about trying again."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import httpx

from ripplewire_producers.errors import InvalidInput, Unavailable

_WHOLE_REPLY_SECONDS = 120
_LONGEST_RETRY_AFTER = 86_400


class SourceTrouble(Unavailable):
    """The source gave nothing usable. That says nothing about its facts."""

    def __init__(self, message: str, retry_after: float = 0.0, status: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.status = status


class Source:
    """One URL. Messages name it without its password or query, which may hold a token."""

    def __init__(self, url: str, field: str, contact: str | None = None) -> None:
        try:
            self.url = httpx.URL(url.strip())
        except httpx.InvalidURL:
            self.url = httpx.URL()
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise InvalidInput(field, "must be a URL that starts with http:// or https://")
        if contact and not (contact.isascii() and contact.isprintable()):
            raise InvalidInput("contact", "holds characters that an HTTP header cannot carry")
        self.name = str(self.url.copy_with(username=None, password=None, query=None))
        self._http = httpx.Client(
            headers={"User-Agent": f"Ripplewire/{version('ripplewire')}" + (f" ({contact})" if contact else "")},
            timeout=httpx.Timeout(60, connect=10),
            follow_redirects=True,
            max_redirects=5,
            trust_env=self.url.host not in ("127.0.0.1", "localhost", "::1"),
        )

    @contextmanager
    def open(
        self, params: Mapping[str, str] | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[httpx.Response]:
        """A 200 or a 304, whose body is still to be read. Anything else raises `SourceTrouble`."""
        url = self.url.copy_merge_params(params) if params else self.url
        try:
            with self._http.stream("GET", url, headers=headers) as response:
                if response.status_code not in (200, 304):
                    message = f"{self.name} answered {response.status_code} {response.reason_phrase}"
                    raise SourceTrouble(message, retry_after(response), response.status_code)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SourceTrouble(f"cannot read {self.name}: {str(error) or type(error).__name__}") from None

    def body(self, response: httpx.Response, most_bytes: int) -> bytes:
        """The limit counts unpacked bytes."""
        body, deadline = bytearray(), time.monotonic() + _WHOLE_REPLY_SECONDS
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > most_bytes:
                raise SourceTrouble(f"{self.name} sent more than the limit of {most_bytes:,} bytes")
            if time.monotonic() > deadline:
                raise SourceTrouble(f"{self.name} took more than {_WHOLE_REPLY_SECONDS} seconds to send its reply")
        return bytes(body)

    def close(self) -> None:
        self._http.close()


def retry_after(response: httpx.Response) -> float:
    written = response.headers.get("Retry-After", "").strip()
    try:
        seconds = float(written) if written.isdecimal() else parsedate_to_datetime(written).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _LONGEST_RETRY_AFTER)
