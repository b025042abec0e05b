"""Verbs that keep questions answered, and that follow changes."""

from collections.abc import Callable, Mapping
from typing import Any

from ripplewire_producers.moments import When
from ripplewire_producers.queries import Query
from ripplewire_producers.verbs.calling import Calling, segment
from ripplewire_producers.verbs.steps import Steps, verb
from ripplewire_producers.verbs.streaming import SILENCE, Following, streamed
from ripplewire_producers.watches import Impact, Kind, Watch, WatchChange


class WatchingVerbs(Calling):
    @verb
    def watch(
        self,
        question: str | None = None,
        *,
        query: Mapping[str, Any] | Query | None = None,
        ref: str | None = None,
        namespace: str = "default",
        strategy: str | None = None,
        strict: bool | None = None,
        at: When | None = None,
        options: Mapping[str, Any] | None = None,
        wait: bool = True,
    ) -> Steps[Watch]:
        """Keep a question, or a query, answered. With `wait`, return once it has its first answer."""
        how = {"strategy": strategy, "strict": strict, "at": at, "options": options and dict(options)}
        body = {"question": question, "query": query, "ref": ref, "namespace": namespace, **how}
        watch = Watch.model_validate((yield from self._post("/v1/watches", body, params={"wait": wait})))
        return (yield from self._current(watch)) if wait else watch

    @verb
    def watched(self, id: str, *, wait: bool = False) -> Steps[Watch]:
        """A watch's answer and latest changes. With `wait`, once it has caught up with the ledger."""
        watch = Watch.model_validate((yield from self._get(f"/v1/watches/{segment(id)}")))
        return (yield from self._current(watch)) if wait else watch

    @verb
    def watches(
        self, *, namespace: str = "default", ref: str | None = None, limit: int = 100, before: str | None = None
    ) -> Steps[list[Watch]]:
        """Newest first. `before` is the last `id` of a page."""
        reply = yield from self._get("/v1/watches", namespace=namespace, ref=ref, limit=limit, before=before)
        return [Watch.model_validate(watch) for watch in reply["watches"]]

    @verb
    def unwatch(self, id: str) -> Steps[None]:
        """Delete a watch, with its changes."""
        return self._call("DELETE", f"/v1/watches/{segment(id)}")

    @verb
    def changes(
        self, watch_id: str | None = None, *, namespace: str = "default", limit: int = 100, before: int | None = None
    ) -> Steps[list[WatchChange]]:
        """Changes to the answers of one watch or of all, newest first. `before` is the last `number` of a page."""
        reply = yield from self._get("/v1/changes", watch_id=watch_id, namespace=namespace, limit=limit, before=before)
        return [WatchChange.model_validate(change) for change in reply["changes"]]

    @verb
    def impact(
        self,
        id: str | None = None,
        *,
        source: str = "default",
        position: int | None = None,
        namespace: str = "default",
        limit: int = 100,
        cursor: str | None = None,
    ) -> Steps[Impact]:
        """The past answers that an event made stale, and the watches that it changed. Give its id or its position."""
        event = {"id": id, "source": source, "position": position}
        reply = yield from self._get("/v1/impact", **event, namespace=namespace, limit=limit, cursor=cursor)
        return Impact.model_validate(reply)

    @streamed
    def stream(
        self,
        *,
        namespace: str = "default",
        after: str | int | None = None,
        only: Kind | None = None,
        values: bool = False,
        entity: str | None = None,
        entity_id: str | None = None,
        relation: str | None = None,
        source: str | None = None,
        watch_id: str | None = None,
        ref: str | None = None,
        on_drop: Callable[[], object] | None = None,
    ) -> Following:
        """Edits and changed answers as they happen, without end. It reconnects by itself, and misses nothing."""
        topic = {"entity": entity, "entity_id": entity_id, "relation": relation, "source": source}
        watch = {"watch_id": watch_id, "ref": ref}
        params = {"namespace": namespace, "after": after, "only": only, "values": values, **topic, **watch}
        return Following(self.url, self._build("GET", "/v1/stream", params, timeout=SILENCE), on_drop)

    def _current(self, watch: Watch) -> Steps[Watch]:
        """Returns early with `trouble`, since a watch outlasts any fault."""
        while (watch.stale or not watch.finished) and not watch.trouble:
            watch = Watch.model_validate((yield from self._get(f"/v1/watches/{segment(watch.id)}", wait=True)))
        return watch
