"""The one place where the parts are wired together. Each is built on first use, so a process pays for its own."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ripplewire.ledger.desk_tables import LAST_ERASURE
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.questions.queue import QuestionQueue
from ripplewire.settings import Settings
from ripplewire.storage.database import Database
from ripplewire.work.marks import Marks
from ripplewire.work.quarantine import Quarantine
from ripplewire_producers.replies import QuestionRequest

if TYPE_CHECKING:
    import redis

    from ripplewire.answering.conversation.chat import Chat
    from ripplewire.answering.directory import Directory
    from ripplewire.answering.engine import Engine
    from ripplewire.answering.outcome import Outcome
    from ripplewire.extraction.extractor import Extractor
    from ripplewire.index.base import Encoder, Reranker, VectorSearch
    from ripplewire.index.indexer import Indexer
    from ripplewire.models.base import Prompt
    from ripplewire.models.local import LocalModel
    from ripplewire.models.server import ServerModel
    from ripplewire.models.tagging import Tagger
    from ripplewire.questions.index_lag import LagAwareSearch
    from ripplewire.work.broker import Broker
    from ripplewire.work.heartbeats import Heartbeats
    from ripplewire_producers.publisher import Publisher

T = TypeVar("T")
# How the index is reached: kept by this process on demand, by a loop in this process, or by another worker.
IndexAccess = Literal["library", "worker", "queued"]


def _once(build: Callable[["Core"], T]) -> Callable[["Core"], T]:
    """Like `cached_property`, but built once however many threads ask."""

    @wraps(build)
    def get(core: "Core") -> T:
        if build not in core._parts:
            with core._building:
                if build not in core._parts:
                    core._parts[build] = part = build(core)
                    if hasattr(part, "close"):
                        core._closing.callback(part.close)
        built: T = core._parts[build]
        return built

    return get


def _once_between_erasures(build: Callable[["Core"], T]) -> Callable[["Core"], T]:
    """For a part that remembers the ledger's names."""
    cached = _once(build)

    @wraps(build)
    def get(core: "Core") -> T:
        last = core.database.value(LAST_ERASURE)
        if core._built_after.get(build, -1) < last:
            with core._building:
                core._parts.pop(build, None)
                core._built_after[build] = last
        return cached(core)

    return get


class Core:
    def __init__(self, settings: Settings, index_access: IndexAccess = "library") -> None:
        self.settings = settings
        self.node = f"{socket.gethostname()}-{os.getpid()}"
        self.stop = threading.Event()
        self.quarantine = Quarantine()
        self._index_access = index_access
        self._parts: dict[object, Any] = {}
        self._built_after: dict[object, int] = {}  # the last erasure before a part was built
        self._building = threading.RLock()
        self._closing = ExitStack()

    def close(self) -> None:
        self.stop.set()
        self._closing.close()
        self._parts.clear()

    def answer(self, request: QuestionRequest, conversation: "Prompt | None" = None) -> "Outcome":
        """Answer now, reading every hop at one ledger position. In a chat, the question ends a `conversation`."""
        snapshot = self.ledger.snapshot(request.namespace, request.at, request.known_at, request.position)
        return self.answer_from(snapshot, request, conversation)

    def answer_from(
        self, snapshot: Snapshot, request: QuestionRequest, conversation: "Prompt | None" = None
    ) -> "Outcome":
        deadline = time.monotonic() + self.settings.question_timeout

        def answer() -> "Outcome":
            if conversation:
                return self.chat.reply(snapshot, request, conversation, deadline)
            return self.engine.answer(snapshot, request, deadline)

        return self.engine_search.noting_lag(snapshot, answer)

    def indexed_position(self) -> int:
        """Every event up to it can be found by a search from this process."""
        if self._index_access != "queued":
            return self.indexer.position()
        from redis import RedisError

        from ripplewire.index.indexer import GENERATION

        generation = Marks(self.database).get(GENERATION)
        try:
            reports = [beat.details for beat in self.heartbeats.alive("index") if beat.details]
        except RedisError:
            return 0  # The search itself will say that Redis is away.
        return min((one["position"] if one["generation"] == generation else 0 for one in reports), default=0)

    @property
    @_once
    def database(self) -> Database:
        return Database.open(self.settings.ledger_url)

    @property
    @_once
    def ledger(self) -> Ledger:
        return Ledger(self.database, self.settings.zone)

    @property
    @_once
    def questions(self) -> QuestionQueue:
        return QuestionQueue(self.database, self.settings.question_backlog_limit)

    @property
    @_once
    def redis(self) -> "redis.Redis":
        from ripplewire_producers.stream import connect

        return connect(self.settings.stream_url)

    @property
    @_once
    def publisher(self) -> "Publisher":
        from ripplewire_producers.publisher import Publisher

        settings = self.settings
        return Publisher(settings.stream_url, timezone=settings.timezone, backlog_limit=settings.backlog_limit)

    @property
    @_once
    def broker(self) -> "Broker":
        from ripplewire.work.broker import Broker

        return Broker(self.settings.stream_url)

    @property
    @_once
    def heartbeats(self) -> "Heartbeats":
        from ripplewire.work.heartbeats import Heartbeats

        return Heartbeats(self.redis, self.node)

    @property
    @_once
    def encoder(self) -> "Encoder":
        from ripplewire.index.encoder import SentenceEncoder

        return SentenceEncoder(self.settings.encoder)

    @property
    @_once
    def reranker(self) -> "Reranker":
        from ripplewire.index.reranker import CrossReranker

        return CrossReranker(self.settings.reranker)

    @property
    @_once
    def indexer(self) -> "Indexer":
        from ripplewire.index.encoder import BulkEncoder
        from ripplewire.index.indexer import Indexer
        from ripplewire.index.store import VectorStore

        settings = self.settings
        store: VectorStore
        if settings.qdrant_url:
            from ripplewire.index.server import ServerStore

            store = ServerStore.connect(settings.qdrant_url, settings.qdrant_api_key, settings.qdrant_collection)
        else:
            from ripplewire.index.edge import EdgeStore

            store = EdgeStore(settings.home / "index")
        self._closing.callback(store.close)
        return Indexer(self.ledger, BulkEncoder(self.encoder), store)

    @property
    @_once
    def vectors(self) -> "VectorSearch":
        from ripplewire.index.access import SEARCH_SECONDS, OwnIndex, QueuedIndex

        if self._index_access != "queued":
            return OwnIndex(lambda: self.indexer, has_worker=self._index_access == "worker")
        return QueuedIndex(
            self.redis,
            send=lambda *arguments: self.broker.send("search", *arguments, expires=SEARCH_SECONDS),
            is_served=lambda: bool(self.heartbeats.alive("index")),
        )

    @property
    @_once
    def engine_search(self) -> "LagAwareSearch":
        from ripplewire.questions.index_lag import LagAwareSearch

        # Another worker's position is known from its heartbeat, which comes every two seconds.
        return LagAwareSearch(self.vectors, self.indexed_position, 3 if self._index_access == "queued" else 0)

    @property
    @_once
    def model(self) -> "ServerModel | LocalModel":
        settings = self.settings
        if settings.llm_url:
            from ripplewire.models.server import ServerModel

            return ServerModel(settings.llm_url, settings.llm_model, settings.llm_api_key)
        from ripplewire.models.local import LocalModel

        return LocalModel(settings.llm_model)

    @property
    @_once
    def tagger(self) -> "Tagger":
        from ripplewire.models.tagging import NameTagger

        return NameTagger(self.settings.tagger)

    @property
    @_once_between_erasures
    def directory(self) -> "Directory":
        from ripplewire.answering.directory import Directory

        return Directory()

    @property
    @_once_between_erasures
    def engine(self) -> "Engine":
        from ripplewire.answering.engine import Engine

        return Engine(
            self.database, self.model, self.encoder, self.reranker, self.engine_search, directory=self.directory
        )

    @property
    def chat(self) -> "Chat":
        from ripplewire.answering.conversation.chat import Chat

        return Chat(self.ledger, self.engine, self.model, self.tagger, self.directory)

    @property
    @_once_between_erasures
    def extractor(self) -> "Extractor":
        from ripplewire.extraction.asked_judge import AskedJudge
        from ripplewire.extraction.extractor import Extractor, Models
        from ripplewire.index.embeddings import Embeddings
        from ripplewire.models.entailment import EntailmentJudge
        from ripplewire.models.judging import Panel

        settings = self.settings
        judge = Panel([AskedJudge(self.model) if name == "llm" else EntailmentJudge(name) for name in settings.judges])
        models = Models(judge, self.tagger, self.model, Embeddings(self.encoder), settings.question_timeout)
        return Extractor(models, self.directory)
