"""Calling a route: when to try again, and which error a refusal stands for."""

import json
import os
import time
import warnings
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx

from ripplewire_producers.errors import (
    AmbiguousName,
    BacklogFull,
    InvalidInput,
    NotFound,
    RipplewireError,
    Unavailable,
)
from ripplewire_producers.home import SERVER_URL_FILE, announced_url
from ripplewire_producers.queries import Query
from ripplewire_producers.verbs.steps import Pause, Send, Steps, verb

DEFAULT_URL = "http://127.0.0.1:8765"
_RETRY_PAUSES = (0.2, 1.0, 3.0, 6.0)
_ERRORS = {404: NotFound, 429: BacklogFull, 503: Unavailable}


class Calling:
    http: httpx.Client | httpx.AsyncClient

    def __init__(self, url: str | None = None, *, api_key: str | None = None, timeout: float = 120.0) -> None:
        url = url or os.environ.get("RIPPLEWIRE_URL") or announced_url(SERVER_URL_FILE) or DEFAULT_URL
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise InvalidInput("url", f"{self.url!r} must start with http:// or https://")
        api_key = api_key or os.environ.get("RIPPLEWIRE_API_KEY")
        self._timeout = timeout
        self._has_connected = False
        try:
            self.http = self._open(
                base_url=self.url,
                headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
                timeout=httpx.Timeout(timeout, connect=5),
                verify=self.url.startswith("https"),  # Loading the CA bundle is slow, and plain HTTP never uses it.
                trust_env=httpx.URL(self.url).host not in ("127.0.0.1", "localhost", "::1"),
            )
        except httpx.InvalidURL as error:
            raise InvalidInput("url", str(error)) from None

    @verb
    def get(self, /, path: str, **params: object) -> Steps[Any]:
        """The JSON of any GET route."""
        return self._get(path, **params)

    @verb
    def request(
        self, /, method: str, path: str, *, params: Mapping[str, Any] | None = None, resend: bool = False, **body: Any
    ) -> Steps[Any]:
        """Call any route and return its JSON. `resend` says that sending it twice is harmless."""
        return self._call(method, path, params=params, resend=resend, **body)

    def _open(self, **options: Any) -> httpx.Client | httpx.AsyncClient:
        raise NotImplementedError

    def _get(self, path: str, **params: object) -> Steps[Any]:
        return self._call("GET", path, params=params, resend=True)

    def _post(self, path: str, fields: Mapping[str, Any], **how: Any) -> Steps[Any]:
        """Fields that are None are left out."""
        return self._call("POST", path, content=as_json(given(fields)), **how)

    def _call(
        self, method: str, path: str, *, params: Mapping[str, Any] | None = None, resend: bool = False, **body: Any
    ) -> Steps[Any]:
        pauses = iter(_RETRY_PAUSES if resend else ())
        deadline = time.monotonic() + self._timeout
        headers = {"Content-Type": "application/json"} if body else {}
        request = self._build(method, path, params or {}, headers=headers, **body)
        while True:
            response = yield Send(request)
            if not isinstance(response, httpx.Response):
                never_up = isinstance(response, httpx.ConnectError) and not self._has_connected
                if never_up or (pause := next(pauses, None)) is None:
                    raise no_server(self.url, response)
                yield Pause(pause)
                continue
            self._has_connected = True
            if response.status_code == 429 and time.monotonic() < deadline:
                yield Pause(_retry_after(response))
            elif response.status_code in (502, 503) and (pause := next(pauses, None)) is not None:
                yield Pause(pause)
            else:
                return _json(self.url, response)

    def _build(self, method: str, path: str, params: Mapping[str, Any], **options: Any) -> httpx.Request:
        try:
            return self.http.build_request(method, path, params=given(params), **options)
        except UnicodeEncodeError:
            raise InvalidInput(None, "the request holds text that is not valid Unicode") from None
        except httpx.InvalidURL as error:
            raise InvalidInput(None, str(error)) from None


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def as_json(body: object) -> str:
    """A query is sent as it is written, and a date as its ISO 8601 text."""
    return json.dumps(
        body, ensure_ascii=False, default=lambda part: part.written() if isinstance(part, Query) else str(part)
    )


def segment(id: str | int | None) -> str:
    """An id as one part of a path."""
    if id is None or not str(id).strip("."):
        raise InvalidInput("id", f"{id!r} is not an id")
    return quote(str(id), safe="", errors="replace")


def no_server(url: str, error: httpx.TransportError | None) -> Unavailable:
    hint = "start one with `ripplewire up`, or set RIPPLEWIRE_URL"
    return Unavailable(f"no Ripplewire server answers at {url} ({error}); {hint}")


def refusal(url: str, response: httpx.Response) -> RipplewireError:
    """The error that a reply other than a success stands for."""
    try:
        reply = json.loads(response.read())
        message = reply["error"]
    except (ValueError, KeyError, TypeError):
        return _not_ripplewire(url, response)
    if "candidates" in reply:
        return AmbiguousName(reply["name"], reply["candidates"])
    if response.status_code in (400, 413, 422):
        field = reply.get("field")
        return InvalidInput(field, message.removeprefix(f"{field}: "))
    return _ERRORS.get(response.status_code, RipplewireError)(message)


def _json(url: str, response: httpx.Response) -> Any:
    if not response.is_success:
        raise refusal(url, response)
    for warning in response.headers.get_list("Warning"):
        warnings.warn(warning.removeprefix("299 ripplewire ").strip('"'), stacklevel=1)
    if response.status_code == 204:
        return None
    try:
        return response.json()
    except ValueError:
        raise _not_ripplewire(url, response) from None


def _not_ripplewire(url: str, response: httpx.Response) -> Unavailable:
    return Unavailable(f"{url} answered {response.status_code}, and not as Ripplewire does")


def _retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("Retry-After", "")
    return min(int(seconds), 60) if seconds.isdecimal() else BacklogFull.retry_after_seconds
