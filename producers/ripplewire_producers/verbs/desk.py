"""Verbs for embargoes, erasure and duplicates."""

from collections.abc import Sequence
from typing import Literal

from ripplewire_producers.desk import Duplicates, Embargoes, Erasure, ErasureRecord
from ripplewire_producers.verbs.calling import Calling
from ripplewire_producers.verbs.steps import Steps, verb


class DeskVerbs(Calling):
    @verb
    def embargoes(
        self, *, namespace: str = "default", source: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Steps[Embargoes]:
        """A page of the events and reports that wait for their time, the soonest first. It needs a key that writes."""
        reply = yield from self._get("/v1/embargoes", namespace=namespace, source=source, limit=limit, cursor=cursor)
        return Embargoes.model_validate(reply)

    @verb
    def release_embargoes(
        self, ids: Sequence[str] | None = None, *, source: str | None = None, namespace: str = "default"
    ) -> Steps[int]:
        """Publish these items, or all of a source's, ahead of their time. Returns how many there were."""
        selection = {"ids": ids, "source": source, "namespace": namespace}
        return int((yield from self._post("/v1/embargoes/release", selection, timeout=None))["count"])

    @verb
    def drop_embargoes(
        self, ids: Sequence[str] | None = None, *, source: str | None = None, namespace: str = "default"
    ) -> Steps[int]:
        """Forget these items, or all of a source's, unrecorded. Returns how many there were."""
        selection = {"ids": ids, "source": source, "namespace": namespace}
        return int((yield from self._post("/v1/embargoes/drop", selection, timeout=None))["count"])

    @verb
    def erase(
        self,
        subject: str | None = None,
        *,
        subject_id: str | None = None,
        namespace: str = "default",
        dry_run: bool = True,
    ) -> Steps[Erasure]:
        """Remove an entity from every store, for good. Only shows what would go, unless `dry_run` is False."""
        body = {"subject": subject, "subject_id": subject_id, "namespace": namespace, "dry_run": dry_run}
        return Erasure.model_validate((yield from self._post("/v1/erase", body, timeout=None)))

    @verb
    def erasures(
        self, *, namespace: str = "default", limit: int = 100, before: int | None = None
    ) -> Steps[list[ErasureRecord]]:
        """Who erased how much, and when, newest first. `before` is the last `number` of a page."""
        reply = yield from self._get("/v1/erasures", namespace=namespace, limit=limit, before=before)
        return [ErasureRecord.model_validate(record) for record in reply["erasures"]]

    @verb
    def duplicates(
        self, *, namespace: str = "default", kind: Literal["entity", "relation"] | None = None, limit: int = 100
    ) -> Steps[Duplicates]:
        """Entities and relations that are probably one, the likeliest first. Publish a pair's `merge` to join it."""
        reply = yield from self._get("/v1/duplicates", namespace=namespace, kind=kind, limit=limit)
        return Duplicates.model_validate(reply)
