"""The HTTP client. It has the same verbs as the in-process library."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Self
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
from ripplewire_producers.events import dump_event
from ripplewire_producers.home import SERVER_URL_FILE, announced_url
from ripplewire_producers.limits import EVENT_BYTES, REQUEST_BYTES
from ripplewire_producers.moments import When
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer, Diff, History, Hit, Reading, Receipt
from ripplewire_producers.submissions import new_id

DEFAULT_URL = "http://127.0.0.1:8765"
_BATCH = 1_000
_RETRY_PAUSES = (0.2, 1.0, 3.0, 6.0)
_ERRORS = {404: NotFound, 429: BacklogFull, 503: Unavailable}


class Client:
    """Calls a Ripplewire server. `url` and `api_key` default to RIPPLEWIRE_URL and RIPPLEWIRE_API_KEY."""

    def __init__(self, url: str | None = None, *, api_key: str | None = None, timeout: float = 120.0) -> None:
        url = url or os.environ.get("RIPPLEWIRE_URL") or announced_url(SERVER_URL_FILE) or DEFAULT_URL
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise InvalidInput("url", f"{self.url!r} must start with http:// or https://")
        api_key = api_key or os.environ.get("RIPPLEWIRE_API_KEY")
        self._timeout = timeout
        self._has_connected = False
        try:
            self.http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
                timeout=httpx.Timeout(timeout, connect=5),
                verify=self.url.startswith("https"),  # Loading the CA bundle is slow, and plain HTTP never uses it.
                trust_env=httpx.URL(self.url).host not in ("127.0.0.1", "localhost", "::1"),
            )
        except httpx.InvalidURL as error:
            raise InvalidInput("url", str(error)) from None

    def publish(self, events: Mapping[str, Any] | Iterable[object], *, wait: bool = False) -> list[Receipt]:
        """One receipt for each event, in order. Waits out a full backlog, and resends after a dropped connection."""
        receipts: list[Receipt] = []
        for body in _request_bodies([events] if isinstance(events, Mapping) else events):
            reply = self.request("POST", "/v1/events", params={"wait": wait}, content=body, resend=True)
            receipts += map(Receipt.model_validate, reply["receipts"])
        return receipts

    def facts(
        self,
        subject: str | None = None,
        relation: str | None = None,
        *,
        subject_id: str | None = None,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
    ) -> Reading:
        key = {"subject": subject, "relation": relation, "subject_id": subject_id, "namespace": namespace}
        return Reading.model_validate(self.get("/v1/facts", **key, at=at, known_at=known_at, position=position))

    def history(
        self,
        subject: str | None = None,
        relation: str | None = None,
        *,
        subject_id: str | None = None,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        source: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> History:
        key = {"subject": subject, "relation": relation, "subject_id": subject_id, "namespace": namespace}
        page = {"source": source, "limit": limit, "cursor": cursor}
        reply = self.get("/v1/history", **key, **page, at=at, known_at=known_at, position=position)
        return History.model_validate(reply)

    def diff(
        self,
        since: When,
        until: When | None = None,
        *,
        clock: Literal["valid", "known"] = "valid",
        namespace: str = "default",
        source: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Diff:
        page = {"source": source, "limit": limit, "cursor": cursor}
        return Diff.model_validate(
            self.get("/v1/diff", since=since, until=until, clock=clock, namespace=namespace, **page)
        )

    def search(
        self,
        query: str,
        *,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        limit: int = 10,
    ) -> list[Hit]:
        clocks = {"at": at, "known_at": known_at, "position": position}
        reply = self.get("/v1/search", query=query, namespace=namespace, limit=limit, **clocks)
        return [Hit.model_validate(hit) for hit in reply["hits"]]

    def query(
        self,
        query: Mapping[str, Any] | Query,
        *,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        limit: int = 1_000,
        cursor: str | None = None,
    ) -> Answer:
        """Run a query of docs/queries.md, or an answer's own `query`, with no model."""
        written = query.written() if isinstance(query, Query) else query
        clocks = {"at": at and str(at), "known_at": known_at and str(known_at), "position": position}
        page = {"namespace": namespace, "limit": limit, "cursor": cursor}
        if misplaced := sorted(written.keys() & {*clocks, *page}):
            raise InvalidInput(misplaced[0], "is an argument of its own, and no part of the query")
        body = {**written, **_given({**clocks, **page})}
        return Answer.model_validate(self.request("POST", "/v1/query", json=body, resend=True))

    def ask(
        self,
        question: str,
        *,
        namespace: str = "default",
        strategy: str | None = None,
        strict: bool | None = None,
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        options: Mapping[str, Any] | None = None,
        wait: bool = True,
    ) -> Answer:
        """Queue a question. With `wait`, return once it is finished, however long the queue is."""
        how = {"strategy": strategy, "strict": strict, "options": options and dict(options)}
        clocks = {"at": at and str(at), "known_at": known_at and str(known_at), "position": position}
        body = _given({"question": question, "namespace": namespace, **how, **clocks})
        answer = Answer.model_validate(self.request("POST", "/v1/questions", params={"wait": wait}, json=body))
        return self.answer(answer.id or "", wait=True) if wait and not answer.finished else answer

    def answer(self, question_id: str, *, wait: bool = False) -> Answer:
        """A queued question as it stands or, with `wait`, once it is finished."""
        while True:
            answer = Answer.model_validate(self.get(f"/v1/questions/{quote(question_id, safe='')}", wait=wait))
            if answer.finished or not wait:
                return answer

    def get(self, path: str, **params: object) -> Any:
        return self.request("GET", path, params=params, resend=True)

    def request(
        self, method: str, path: str, *, params: Mapping[str, Any] | None = None, resend: bool = False, **body: Any
    ) -> Any:
        """Call any route and return its JSON. `resend` says that sending it twice is harmless."""
        pauses = iter(_RETRY_PAUSES if resend else ())
        deadline = time.monotonic() + self._timeout
        headers = {"Content-Type": "application/json"} if body else {}
        while True:
            try:
                response = self.http.request(method, path, params=_given(params or {}), headers=headers, **body)
            except UnicodeEncodeError:
                raise InvalidInput(None, "the request holds text that is not valid Unicode") from None
            except httpx.TransportError as error:
                never_up = isinstance(error, httpx.ConnectError) and not self._has_connected
                if never_up or (pause := next(pauses, None)) is None:
                    raise no_server(self.url, error) from None
                time.sleep(pause)
                continue
            self._has_connected = True
            if response.status_code == 429 and time.monotonic() < deadline:
                time.sleep(_retry_after(response))
            elif response.status_code in (502, 503) and (pause := next(pauses, None)) is not None:
                time.sleep(pause)
            else:
                return _json(self.url, response)

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def no_server(url: str, error: httpx.TransportError) -> Unavailable:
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
    if response.status_code == 204:
        return None
    try:
        return response.json()
    except ValueError:
        raise _not_ripplewire(url, response) from None


def _not_ripplewire(url: str, response: httpx.Response) -> Unavailable:
    return Unavailable(f"{url} answered {response.status_code}, and not as Ripplewire does")


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("Retry-After", "")
    return min(int(seconds), 60) if seconds.isdecimal() else BacklogFull.retry_after_seconds


def _request_bodies(events: Iterable[object]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for event in events:
        document = dump_event(_with_id(event))
        if len(document) > REQUEST_BYTES // 2:
            # No request could carry it. Its start still gets a receipt, and is kept with the refused events.
            document = dump_event({"text": document[:EVENT_BYTES]})
        if batch and (len(batch) == _BATCH or size + len(document) > REQUEST_BYTES // 2):
            yield f"[{','.join(batch)}]"
            batch, size = [], 0
        batch.append(document)
        size += len(document)
    if batch:
        yield f"[{','.join(batch)}]"


def _with_id(event: object) -> object:
    """An id chosen here makes a resent request a duplicate instead of a second edit."""
    if isinstance(event, Mapping) and event.get("id") in (None, "") and "specversion" not in event:
        return {**event, "id": new_id()}
    return event
