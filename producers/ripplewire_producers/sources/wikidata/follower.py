"""Following the stream of changes."""

import time
from contextlib import suppress

import httpx

from ripplewire_producers.moments import SECOND, Moment
from ripplewire_producers.sources.following.checkpoints import Checkpoint
from ripplewire_producers.sources.following.fetching import Source, SourceTrouble
from ripplewire_producers.sources.following.persistence import Stop, Tell, keep_going
from ripplewire_producers.sources.wikidata.api import IDS_PER_REQUEST
from ripplewire_producers.sources.wikidata.mirror import Mirror
from ripplewire_producers.sources.wikidata.notices import Frame, frames_in, notice_in

# A full load also picks up what no watched notice announces, such as a new label on a value.
_LOAD_EVERY_SECONDS = 6 * 3_600
# A load covers all that came before it, so replaying a longer gap than this would only delay the present.
_LONGEST_REPLAY_SECONDS = 3_600
_CLOCK_SKEW_SECONDS = 300
_IDLE_CHECKPOINT_SECONDS = 10


class WikidataFollower:
    def __init__(self, mirror: Mirror, stream: Source, checkpoint: Checkpoint, tell: Tell) -> None:
        self._mirror = mirror
        self._stream = stream
        self._checkpoint = checkpoint
        self._tell = tell
        self._loaded_at = 0.0
        self._load_began = 0.0
        self._still_to_load: list[str] = []

    def follow(self, stop: Stop) -> None:
        keep_going(self.listen, stop, self._tell, rest=1, first_pause=1, longest_pause=300)

    def load(self) -> int:
        """After trouble, the next call goes on from the batch that met it."""
        if not self._still_to_load:
            self._load_began, self._still_to_load = time.time(), sorted(self._mirror.selection.entities)
        count = 0
        while self._still_to_load:
            count += self._mirror.refresh(dict.fromkeys(self._still_to_load[:IDS_PER_REQUEST], 0))
            del self._still_to_load[:IDS_PER_REQUEST]
        self._loaded_at = self._load_began
        return count

    def listen(self) -> None:
        """One connection, until the server drops it, as it does every 15 minutes."""
        state = self._checkpoint.state
        can_resume = state.get("position") and time.time() - state["saved_at"] < _LONGEST_REPLAY_SECONDS
        if time.time() - self._loaded_at > (_LOAD_EVERY_SECONDS if can_resume else _LONGEST_REPLAY_SECONDS):
            self.load()
        since = Moment(int(self._loaded_at - _CLOCK_SKEW_SECONDS) * SECOND).text()
        headers = {"Accept": "text/event-stream"} | ({"Last-Event-ID": state["position"]} if can_resume else {})
        position = None
        with self._stream.open(None if can_resume else {"since": since}, headers) as response:
            if "text/event-stream" not in response.headers.get("Content-Type", ""):
                raise SourceTrouble(f"{self._stream.name} is not a stream of events")
            with suppress(httpx.TransportError):
                for frames in frames_in(response.iter_bytes()):
                    has_published = self._apply(frames)
                    position = next((frame.id for frame in reversed(frames) if frame.id), position)
                    if position and (
                        has_published or time.time() - state.get("saved_at", 0) > _IDLE_CHECKPOINT_SECONDS
                    ):
                        self._checkpoint.save(position=position, saved_at=time.time())
        if not position:
            raise SourceTrouble(f"{self._stream.name} closed the connection before sending a change")
        self._checkpoint.save(position=position, saved_at=time.time())

    def _apply(self, frames: list[Frame]) -> bool:
        mirror = self._mirror
        changed: dict[str, int] = {}
        for frame in frames:
            notice = notice_in(frame.data, mirror.selection.properties)
            followed = notice and mirror.watched.get(notice.entity_id)
            if notice and followed and not mirror.has_applied(followed, notice.revision):
                changed[followed] = max(changed.get(followed, 0), notice.revision)
        return mirror.refresh(changed) > 0
