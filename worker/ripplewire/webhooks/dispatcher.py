"""Serves the named receivers, which come and go while a worker runs."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from ripplewire.ledger.ledger import Ledger
from ripplewire.webhooks.courier import Courier
from ripplewire.webhooks.matcher import Matcher
from ripplewire.webhooks.outbox import Outbox
from ripplewire.webhooks.receivers import Receiver
from ripplewire.webhooks.registry import Registry
from ripplewire_producers.errors import Unavailable

_MOST_AT_ONCE = 64


class _Route(NamedTuple):
    matcher: Matcher
    courier: Courier

    def step(self) -> bool:
        has_matched = self.matcher.has_work() and self.courier.takes_turn() and self.matcher.step()
        return self.courier.step() or has_matched


class Dispatcher:
    """Each receiver's step runs in a thread of its own, so that a slow one holds up no other."""

    def __init__(self, ledger: Ledger, outbox: Outbox, node: str) -> None:
        self._ledger = ledger
        self._outbox = outbox
        self._node = node
        self._registry = Registry(ledger.database)
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, "receiver")
        self._routes: dict[Receiver, _Route] = {}
        self._running: dict[str, Future[bool]] = {}

    def step(self, patience: float = 0.1) -> bool:
        """Start a step for each receiver that has none running, and say whether any found work."""
        self._routes = {one: self._routes.get(one) or self._route(one) for one in self._registry.all()}
        for receiver, route in self._routes.items():
            if receiver.name not in self._running:
                self._running[receiver.name] = self._threads.submit(route.step)
        done = wait(self._running.values(), patience).done
        self._running = {name: future for name, future in self._running.items() if future not in done}
        results = [future.result() for future in done]
        return any(results) or bool(self._running)

    def details(self) -> dict[str, str]:
        """Raises `Unavailable` while a receiver is not taking its messages."""
        problems = {receiver.name: self._outbox.problem_of(receiver) for receiver in self._routes}
        if troubled := [f"{name} {problem}" for name, problem in problems.items() if problem]:
            raise Unavailable("; ".join(troubled))
        return {"receiver": ", ".join(problems)}

    def _route(self, receiver: Receiver) -> _Route:
        ledger, outbox = self._ledger, self._outbox
        return _Route(Matcher(ledger, outbox, receiver), Courier(ledger, outbox, receiver, self._node))
