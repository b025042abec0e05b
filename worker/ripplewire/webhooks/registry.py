"""The receivers that an admin has named. Subscriptions choose among these, and never give a URL."""

import base64
import json
import re
import secrets

from sqlalchemy import delete, select

from ripplewire.storage.database import Database
from ripplewire.webhooks.outbox import LOCK, Outbox
from ripplewire.webhooks.receivers import Receiver, checked_url, decoded_secrets
from ripplewire.webhooks.tables import coming_dates, receivers, subscriptions
from ripplewire_producers.alerts import NamedReceiver, ReceiverRequest
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.text import check_storable, storable

_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._outbox = Outbox(database)

    def put(self, name: str, request: ReceiverRequest) -> NamedReceiver:
        """Make or replace one. Its subscriptions and its unsent messages stay."""
        if not _NAME.fullmatch(name):
            raise InvalidInput("name", "must be up to 64 letters, digits, dots, dashes and underscores")
        url = checked_url(check_storable("url", request.url.strip()), "url")
        namespaces = sorted({check_storable("namespace", namespace) for namespace in request.namespaces})
        secret = request.secret or self._database.value(select(receivers.c.secret).where(receivers.c.name == name))
        made_up = None if secret else "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        secret = secret or made_up or ""
        decoded_secrets(secret, "secret")
        values = {"url": url, "secret": secret, "format": request.format, "namespaces": json.dumps(namespaces)}
        insert = self._database.insert(receivers).values(name=name, **values)
        with self._database.write(LOCK) as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))
        receiver = self.get(name)
        self._outbox.retry(receiver)
        return self.describe(receiver).model_copy(update={"secret": made_up})

    def get(self, name: str) -> Receiver:
        if found := next((receiver for receiver in self.all() if receiver.name == name), None):
            return found
        raise NotFound(f"there is no receiver named {storable(name)[:100]}")

    def all(self) -> list[Receiver]:
        return [
            Receiver(
                url=row.url,
                secrets=decoded_secrets(row.secret, "secret"),
                kinds=frozenset(),
                namespaces=frozenset(json.loads(row.namespaces)),
                given_name=row.name,
                format=row.format,
            )
            for row in self._database.rows(select(receivers).order_by(receivers.c.name))
        ]

    def describe(self, receiver: Receiver) -> NamedReceiver:
        return NamedReceiver(
            name=receiver.name,
            host=receiver.host,
            format=receiver.format,
            namespaces=sorted(receiver.namespaces),
            problem=self._outbox.problem_of(receiver),
        )

    def remove(self, name: str) -> None:
        """With its subscriptions and its unsent messages."""
        receiver = self.get(name)
        with self._database.write(LOCK) as connection:
            for column in (receivers.c.name, subscriptions.c.receiver, coming_dates.c.receiver):
                connection.execute(delete(column.table).where(column == name))
            self._outbox.drop_unsent(connection, receiver)
