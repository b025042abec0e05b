"""How one verb serves both clients.

A verb is a generator that does no I/O. It yields each request that it wants sent, or a pause, and is given the outcome.
`Client` carries the steps out by blocking, and `AsyncClient` by awaiting.
"""

from collections.abc import Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeVar, overload

import httpx

P = ParamSpec("P")
T = TypeVar("T")


class Send(NamedTuple):
    """Its outcome is the response, or the error that kept one from coming."""

    request: httpx.Request


class Pause(NamedTuple):
    seconds: float


Outcome = httpx.Response | httpx.TransportError | None
Steps = Generator[Send | Pause, Outcome, T]


class Blocking(Protocol):
    http: httpx.Client


class Awaiting(Protocol):
    http: httpx.AsyncClient


class verb(Generic[P, T]):
    """Makes a generator of steps a method: a plain one of `Client`, and a coroutine of `AsyncClient`."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        @wraps(steps)
        def method(client: Any, /, *arguments: P.args, **named: P.kwargs) -> Any:
            return client._carry_out(steps(client, *arguments, **named))

        self._method = method

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method.__get__(client, owner)
