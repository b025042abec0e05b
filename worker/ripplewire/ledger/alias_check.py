"""Refuses an alias of two names that have different ids, since it would leave both names fitting both ids."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select

from ripplewire.ledger import refs
from ripplewire.ledger.clock import Steps
from ripplewire.ledger.identity import Identities
from ripplewire.ledger.log import LATEST, Log
from ripplewire.storage.database import Database
from ripplewire_producers.events import Event


class _Uncommitted(Log):
    """Reads within the writer's transaction, so that it sees the batch's earlier events."""

    def __init__(self, database: Database, connection: Connection, namespace: str) -> None:
        super().__init__(database, namespace, LATEST, Steps())
        self._connection = connection

    def rows(self, statement: Select[*tuple[Any, ...]], **parameters: Any) -> Sequence[Any]:
        parameters |= {"namespace": self.namespace, "position": self.position}
        return self._connection.execute(statement, parameters).all()


class AliasCheck:
    """For one batch."""

    def __init__(self, database: Database, connection: Connection, batch: Sequence[Event]) -> None:
        self._database, self._connection = database, connection
        wanted = {event.namespace for event in batch if _joins_names(event)}
        with_ids = {event.namespace for event in batch if event.subject_id or event.object_id} if wanted else set()
        self._namespaces = {name for name in wanted if name in with_ids or self._log(name).features.pairings}

    def concerns(self, event: Event) -> bool:
        return event.namespace in self._namespaces and _joins_names(event)

    def objection(self, alias: Event) -> str | None:
        """The batch's earlier events must have been appended."""
        identities = Identities(self._log(alias.namespace))
        one = _ids(identities, alias.subject or "", alias.subject_id)
        other = _ids(identities, alias.object or "", alias.object_id)
        if not one or not other or one.keys() == other.keys():
            return None
        first, second = next((a, b) for a in sorted(one.values()) for b in sorted(other.values()) if a != b)
        return (
            f"{alias.subject} ({', '.join(sorted(one.values()))}) and {alias.object} "
            f"({', '.join(sorted(other.values()))}) have different ids, so an alias of the names would fit neither. "
            f"If they are one, join the ids: give subject_id and object_id, as in "
            f"`ripplewire alias --of ids {first} {second}`"
        )

    def _log(self, namespace: str) -> Log:
        return _Uncommitted(self._database, self._connection, namespace)


def _joins_names(event: Event) -> bool:
    return event.op == "alias" and not event.relation and not (event.subject_id and event.object_id)


def _ids(identities: Identities, name: str, given_id: str | None) -> dict[str, str]:
    """Those that the name would fit, by their entity's key."""
    fitting = {key: pairing.entity_id for key, pairing in identities.owners(refs.name_ref(name)).items()}
    return fitting | ({identities.key_of(None, given_id): given_id} if given_id else {})
