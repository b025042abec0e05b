"""Verbs for alerts, and for the user's own refs whose answers have gone stale."""

from collections.abc import Iterable, Mapping
from typing import Any

from ripplewire_producers.alerts import Format, NamedReceiver, Subscription
from ripplewire_producers.moments import When
from ripplewire_producers.queries import Query
from ripplewire_producers.verbs.calling import Calling, as_json, given, segment
from ripplewire_producers.verbs.steps import Steps, verb
from ripplewire_producers.watches import SettledRef, StaleRefs


class AlertingVerbs(Calling):
    @verb
    def stale(
        self,
        *,
        namespace: str = "default",
        ref: str | None = None,
        until: When | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Steps[StaleRefs]:
        """A page of the refs whose answers are stale, and of those that a scheduled fact will make so by `until`."""
        reply = yield from self._get("/v1/stale", namespace=namespace, ref=ref, until=until, limit=limit, cursor=cursor)
        return StaleRefs.model_validate(reply)

    @verb
    def mark_corrected(self, ref: str, *, namespace: str = "default", position: int | None = None) -> Steps[SettledRef]:
        """Say that the ref now has the ledger's answers. Refused if one has changed since that `position`."""
        reply = yield from self._post("/v1/stale/corrected", {"ref": ref, "namespace": namespace, "position": position})
        return SettledRef.model_validate(reply)

    @verb
    def forget_ref(self, ref: str, *, namespace: str = "default") -> Steps[SettledRef]:
        """Stop checking a ref."""
        reply = yield from self._post("/v1/stale/forget", {"ref": ref, "namespace": namespace})
        return SettledRef.model_validate(reply)

    @verb
    def subscribe(
        self,
        receiver: str,
        *,
        namespace: str = "default",
        entity: str | None = None,
        entity_id: str | None = None,
        relation: str | None = None,
        source: str | None = None,
        question: str | None = None,
        query: Mapping[str, Any] | Query | None = None,
        watch_id: str | None = None,
        ref: str | None = None,
    ) -> Steps[Subscription]:
        """Alert a receiver to edits of an entity, relation or source, or to a changed answer."""
        topic = {"entity": entity, "entity_id": entity_id, "relation": relation, "source": source}
        watch = {"question": question, "query": query, "watch_id": watch_id, "ref": ref}
        body = {"receiver": receiver, "namespace": namespace, **topic, **watch}
        return Subscription.model_validate((yield from self._post("/v1/subscriptions", body)))

    @verb
    def subscriptions(
        self, *, namespace: str = "default", limit: int = 100, before: str | None = None
    ) -> Steps[list[Subscription]]:
        """Newest first. `before` is the last `id` of a page."""
        reply = yield from self._get("/v1/subscriptions", namespace=namespace, limit=limit, before=before)
        return [Subscription.model_validate(subscription) for subscription in reply["subscriptions"]]

    @verb
    def unsubscribe(self, id: str) -> Steps[None]:
        """Delete a subscription."""
        return self._call("DELETE", f"/v1/subscriptions/{segment(id)}")

    @verb
    def receivers(self, *, namespace: str | None = None) -> Steps[list[NamedReceiver]]:
        """Where alerts can go: from one namespace, or from any."""
        reply = yield from self._get("/v1/receivers", namespace=namespace)
        return [NamedReceiver.model_validate(receiver) for receiver in reply["receivers"]]

    @verb
    def add_receiver(
        self,
        name: str,
        url: str,
        *,
        format: Format = "json",
        secret: str | None = None,
        namespaces: Iterable[str] = (),
    ) -> Steps[NamedReceiver]:
        """Name a receiver, or replace the one of that name. It needs an admin's key."""
        covered = [namespaces] if isinstance(namespaces, str) else list(namespaces)
        body = as_json(given({"url": url, "format": format, "secret": secret, "namespaces": covered}))
        return NamedReceiver.model_validate(
            (yield from self._call("PUT", f"/v1/receivers/{segment(name)}", content=body))
        )

    @verb
    def test_receiver(self, name: str) -> Steps[int]:
        """Queue a test message, and return its number among the deliveries. It needs an admin's key."""
        return int((yield from self._call("POST", f"/v1/receivers/{segment(name)}/test"))["number"])

    @verb
    def remove_receiver(self, name: str) -> Steps[None]:
        """It needs an admin's key."""
        return self._call("DELETE", f"/v1/receivers/{segment(name)}")
