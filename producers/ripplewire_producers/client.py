"""The HTTP clients. Their verbs are in `verbs/`; here is the I/O, once blocking and once awaited."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from typing import Any, Self, TypeVar

import httpx
from httpx_sse import EventSource

from ripplewire_producers.verbs.alerting import AlertingVerbs
from ripplewire_producers.verbs.asking import AskingVerbs
from ripplewire_producers.verbs.calling import no_server as no_server
from ripplewire_producers.verbs.calling import refusal as refusal
from ripplewire_producers.verbs.desk import DeskVerbs
from ripplewire_producers.verbs.editing import EditingVerbs
from ripplewire_producers.verbs.reading import ReadingVerbs
from ripplewire_producers.verbs.reviewing import ReviewingVerbs
from ripplewire_producers.verbs.steps import Outcome, Pause, Send, Steps
from ripplewire_producers.verbs.streaming import RECONNECT_SECONDS, Following, Message
from ripplewire_producers.verbs.watching import WatchingVerbs

T = TypeVar("T")


class _Verbs(ReadingVerbs, EditingVerbs, AskingVerbs, WatchingVerbs, AlertingVerbs, ReviewingVerbs, DeskVerbs):
    pass


class Client(_Verbs):
    """Calls a Ripplewire server. `url` and `api_key` default to RIPPLEWIRE_URL and RIPPLEWIRE_API_KEY."""

    http: httpx.Client

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, **options: Any) -> httpx.Client:
        return httpx.Client(**options)

    def _carry_out(self, steps: Steps[T]) -> T:
        outcome: Outcome = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            outcome = self._take(step)

    def _take(self, step: Send | Pause) -> Outcome:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return None
        try:
            return self.http.send(step.request)
        except httpx.TransportError as error:
            return error

    def _follow(self, following: Following) -> Iterator[Message]:
        while True:
            try:
                with closing(self.http.send(following.request, stream=True)) as response:
                    if response.is_success:
                        for event in EventSource(response).iter_sse():
                            if event.data:  # A keep-alive has none.
                                yield following.heard(event)
                    else:
                        response.read()
                        following.refused(response)
            except httpx.TransportError as error:
                following.failed(error)
            following.dropped()
            time.sleep(RECONNECT_SECONDS)


class AsyncClient(_Verbs):
    """As `Client`, for asyncio: await each verb, and read `stream` with `async for`."""

    http: httpx.AsyncClient

    async def close(self) -> None:
        await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _open(self, **options: Any) -> httpx.AsyncClient:
        return httpx.AsyncClient(**options)

    async def _carry_out(self, steps: Steps[T]) -> T:
        outcome: Outcome = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            outcome = await self._take(step)

    async def _take(self, step: Send | Pause) -> Outcome:
        if isinstance(step, Pause):
            await asyncio.sleep(step.seconds)
            return None
        try:
            return await self.http.send(step.request)
        except httpx.TransportError as error:
            return error

    async def _follow(self, following: Following) -> AsyncIterator[Message]:
        while True:
            try:
                async with aclosing(await self.http.send(following.request, stream=True)) as response:
                    if response.is_success:
                        async for event in EventSource(response).aiter_sse():
                            if event.data:  # A keep-alive has none.
                                yield following.heard(event)
                    else:
                        await response.aread()
                        following.refused(response)
            except httpx.TransportError as error:
                following.failed(error)
            following.dropped()
            await asyncio.sleep(RECONNECT_SECONDS)
