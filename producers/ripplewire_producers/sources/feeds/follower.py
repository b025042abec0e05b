"""Polling one feed."""

from ripplewire_producers.client import Client
from ripplewire_producers.errors import InvalidInput, RipplewireError
from ripplewire_producers.sources.feeds.items import items_in
from ripplewire_producers.sources.following.checkpoints import Checkpoint, digest
from ripplewire_producers.sources.following.fetching import Source, SourceTrouble
from ripplewire_producers.sources.following.persistence import Stop, Tell, keep_going

FEED_BYTES = 10_000_000
_LONGEST_PAUSE = 3_600
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class FeedFollower:
    """The server ignores a version of an item that it already has, so the checkpoint only saves requests."""

    def __init__(
        self, feed: Source, client: Client, checkpoint: Checkpoint, namespace: str, source: str | None, tell: Tell
    ) -> None:
        self._feed = feed
        self._client = client
        self._checkpoint = checkpoint
        self._namespace = namespace
        self._source = source or feed.url.host
        self._tell = tell

    def follow(self, stop: Stop, every: float) -> None:
        keep_going(self.poll, stop, self._tell, rest=every, first_pause=every, longest_pause=max(every, _LONGEST_PAUSE))

    def poll(self) -> int:
        """How many new or changed items were sent."""
        try:
            with self._feed.open(headers=self._checkpoint.state.get("conditions")) as response:
                if response.status_code == 304:
                    return 0
                body = self._feed.body(response, FEED_BYTES)
            items = items_in(body, self._feed.name, response.headers.get("Content-Type", "application/xml"))
        except SourceTrouble as trouble:
            if trouble.status == 410:
                raise RipplewireError(f"{trouble}: the feed has been taken down") from None
            raise
        except InvalidInput as error:
            raise SourceTrouble(f"{self._feed.name} {error}") from None
        known = self._checkpoint.state.get("items", {})
        # An id is often an address with a name in it, and erasure must leave none in the data folder.
        current = {digest(item.id): digest(item.text) for item in items}
        fresh = [item for item in items if known.get(digest(item.id)) != current[digest(item.id)]]
        for item in fresh:
            self._client.send_report(
                item.text, id=item.id, time=item.time, url=item.url, namespace=self._namespace, source=self._source
            )
            if item.warning:
                self._tell(f"{self._feed.name}: warning: {item.warning}")
        validators = ((ask, response.headers.get(name, "")) for name, ask in _VALIDATORS.items())
        self._checkpoint.save(items=current, conditions={ask: tag for ask, tag in validators if tag and tag.isascii()})
        if fresh:
            self._tell(f"{self._feed.name}: sent {len(fresh):,} new or changed of {len(items):,} items")
        return len(fresh)
