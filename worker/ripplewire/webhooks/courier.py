"""Sends one receiver its messages from the outbox, as Standard Webhooks: signed, and at least once."""

import base64
import hmac
import time
from collections.abc import Iterable

import httpx
import structlog

from ripplewire.access.origins import is_loopback
from ripplewire.ledger.ledger import Ledger
from ripplewire.webhooks.outbox import Attempt, Message, Outbox
from ripplewire.webhooks.receivers import Receiver
from ripplewire.webhooks.slack import for_slack
from ripplewire.work.leases import Lease
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.text import storable

log = structlog.get_logger()

_HOUR = 3600
# Seconds between one attempt and the next: nearly three days in all.
PAUSES = (1, 5, 30, 120, 600, 1800, 2 * _HOUR, 5 * _HOUR, 10 * _HOUR, 24 * _HOUR, 24 * _HOUR)
_TIMEOUT_SECONDS = 15
_LEASE_SECONDS = 25
_STEP_SECONDS = 1
_BATCH = 100


def signature(secrets: Iterable[bytes], message_id: str, timestamp: int, body: str) -> str:
    signed = f"{message_id}.{timestamp}.{body}".encode()
    return " ".join("v1," + base64.b64encode(hmac.digest(secret, signed, "sha256")).decode() for secret in secrets)


class Courier:
    """Of all the workers' couriers for a receiver, the one that holds the lease sends, so messages keep their order."""

    def __init__(self, ledger: Ledger, outbox: Outbox, receiver: Receiver, node: str) -> None:
        self._ledger = ledger
        self._outbox = outbox
        self._receiver = receiver
        self._lease = Lease(ledger.database, f"webhooks.{receiver.key}", node, _LEASE_SECONDS)
        self._http = httpx.Client(
            timeout=httpx.Timeout(_TIMEOUT_SECONDS, connect=5),
            follow_redirects=False,
            trust_env=not is_loopback(httpx.URL(receiver.url).host),
        )

    def step(self) -> bool:
        """Send some of what is due, and say whether to go on at once."""
        outbox, receiver = self._outbox, self._receiver
        if outbox.is_gone(receiver):
            if outbox.due(receiver, 1):
                outbox.give_up_on(receiver)
            return False
        has_added = "edit" in receiver.kinds and outbox.add_edits(self._ledger, receiver)
        if not outbox.due(receiver, 1) or not self.takes_turn():
            return has_added
        attempts: list[Attempt] = []
        status = None
        leave_at = time.monotonic() + _STEP_SECONDS
        for message in outbox.due(receiver, _BATCH):
            attempt, status = self._send(message)
            attempts.append(attempt)
            if attempt.problem or time.monotonic() > leave_at:
                break
        outbox.settle(attempts)
        if status == httpx.codes.GONE:
            outbox.give_up_on(receiver)
        return not any(attempt.problem for attempt in attempts)

    def takes_turn(self) -> bool:
        """Whether this worker is the one that serves the receiver now."""
        return self._lease.hold()

    def details(self) -> dict[str, str]:
        """Raises `Unavailable` while the receiver is not taking its messages."""
        if problem := self._outbox.problem_of(self._receiver):
            raise Unavailable(f"{self._receiver.name} {problem}")
        return {"receiver": self._receiver.name}

    def _send(self, message: Message) -> tuple[Attempt, int | None]:
        timestamp = int(time.time())
        body = for_slack(message.body) if self._receiver.format == "slack" else message.body
        headers = {
            "content-type": "application/json",
            "user-agent": "Ripplewire",
            "webhook-id": message.id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(self._receiver.secrets, message.id, timestamp, body),
        }
        try:
            # Streamed, so that a reply's body is never read, however long or slow it is.
            with self._http.stream("POST", self._receiver.url, content=body, headers=headers) as response:
                status, retry_after = response.status_code, response.headers.get("retry-after", "")
        except httpx.HTTPError as error:
            return self._failed(message, f"{type(error).__name__}: {error}"[:200]), None
        if response.is_success:
            return Attempt(message.number, "delivered", message.attempts + 1, now_micros(), None), status
        asked_pause = min(int(retry_after[:9]), PAUSES[-1]) if retry_after.isdecimal() else 0
        remark = "; redirects are not followed" if response.is_redirect else ""
        return self._failed(message, f"it answered {status}{remark}", asked_pause), status

    def _failed(self, message: Message, problem: str, asked_pause: int = 0) -> Attempt:
        attempts, problem = message.attempts + 1, storable(problem)
        log.warning("webhook not delivered", receiver=self._receiver.name, webhook_id=message.id, reason=problem)
        if attempts > len(PAUSES):
            return Attempt(message.number, "failed", attempts, now_micros(), problem)
        due_at = now_micros() + max(PAUSES[attempts - 1], asked_pause) * SECOND
        return Attempt(message.number, "pending", attempts, due_at, problem)
