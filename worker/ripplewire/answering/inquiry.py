"""What a strategy works with while it answers one question, and what it hands back."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from ripplewire.answering.demonstrations.demonstration import Demonstration
from ripplewire.answering.demonstrations.pool import Pool
from ripplewire.answering.demonstrations.shapes import Shapes
from ripplewire.answering.dialogue import Dialogue
from ripplewire.answering.directory import Directory
from ripplewire.answering.memo import Memo
from ripplewire.answering.options import Options
from ripplewire.answering.planning.lexicon import SAMPLED, Lexicon
from ripplewire.answering.planning.vocabulary import Vocabulary
from ripplewire.answering.reading import Question
from ripplewire.index.base import Encoder, Reranker, VectorSearch
from ripplewire.index.embeddings import Embeddings
from ripplewire.language.wording import spoken
from ripplewire.ledger.snapshot import Snapshot

T = TypeVar("T")

_MOST_RELATIONS = 400


class _Recent(Generic[T]):
    """The last few values built. Threads that want the same one wait for it, and do not each build it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._values:
                self._values[key] = build()
                if len(self._values) > self._size:
                    self._values.popitem(last=False)
            self._values.move_to_end(key)
            return self._values[key]


class Studies:
    """What a process has worked out from demonstrations and relation names, shared by its threads."""

    def __init__(self, encoder: Encoder, reranker: Reranker, directory: Directory | None = None) -> None:
        self.reranker = reranker
        self.embeddings = Embeddings(encoder)
        self.directory = directory or Directory()
        self.pools: _Recent[list[Demonstration]] = _Recent(8)
        self.lexicons: _Recent[Lexicon] = _Recent(8)
        self.vocabularies: _Recent[Vocabulary] = _Recent(32)
        self.shapes: _Recent[Shapes] = _Recent(8)
        self.verdicts: dict[str, bool] = {}  # whether each model passed the exam
        self.exam_lock = threading.Lock()


@dataclass
class Inquiry:
    asked: str
    question: Question
    snapshot: Snapshot
    strict: bool
    options: Options
    dialogue: Dialogue
    memo: Memo
    vectors: VectorSearch
    pool: Pool
    studies: Studies
    may_sit_the_exam: bool = False  # whether the model is large enough to be worth trying as a writer of queries
    when: str | None = None  # the day asked about, unless it is today

    @cached_property
    def relations(self) -> list[str]:
        return self.snapshot.relations()

    @cached_property
    def pool_version(self) -> str:
        return self.pool.version(self.options.demos)

    def demonstrations(self) -> list[Demonstration]:
        listing = self.pool.listing(self.options.demos)
        return self.studies.pools.get(self.pool_version, lambda: [listed.demonstration for listed in listing])

    def lexicon(self) -> Lexicon:
        return self.studies.lexicons.get(self.pool_version, lambda: Lexicon(self.demonstrations()))

    def vocabulary(self) -> Vocabulary:
        relations = self._relations_in_play

        def build() -> Vocabulary:
            samples = {
                name: [(fact.subject, fact.object) for fact in self.snapshot.sample(name, SAMPLED)]
                for name in relations
            }
            return Vocabulary(samples, self.lexicon(), self.studies.embeddings)

        return self.studies.vocabularies.get((self.snapshot.namespace, self.pool_version, *relations), build)

    @cached_property
    def _relations_in_play(self) -> list[str]:
        """All of them, unless there are so many that only those nearest to the question's words can be weighed."""
        if len(self.relations) <= _MOST_RELATIONS:
            return self.relations
        texts = [self.question.text, *(token.word for token in self.question.tokens if token.carries_meaning)]
        nearness = self.studies.embeddings.cosines(texts, [spoken(name) for name in self.relations]).max(axis=0)
        return [self.relations[index] for index in sorted((-nearness).argsort(kind="stable")[: _MOST_RELATIONS // 3])]
