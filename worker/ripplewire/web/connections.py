"""Closing connections whose request stays half sent. Uvicorn times only the pause between two requests."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

# A request has this long to arrive, and a second more for each `_SLOWEST_BYTES_A_SECOND` that has.
PATIENCE_SECONDS = 30.0
_SLOWEST_BYTES_A_SECOND = 10_000


class TimedRequests(H11Protocol):
    """A reply may take as long as it likes."""

    _timer: asyncio.TimerHandle | None = None
    _received = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer(PATIENCE_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def handle_events(self) -> None:
        super().handle_events()
        if self.conn.their_state not in (h11.IDLE, h11.SEND_BODY):
            self._stop_timer()
        elif not self._timer:
            self._start_timer(PATIENCE_SECONDS)

    def _start_timer(self, seconds: float) -> None:
        self._received = 0
        self._timer = self.loop.call_later(seconds, self._close_unless_earned)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _close_unless_earned(self) -> None:
        if earned := self._received // _SLOWEST_BYTES_A_SECOND:
            self._start_timer(earned)
        else:
            self.transport.close()
