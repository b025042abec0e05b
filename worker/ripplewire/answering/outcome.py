"""An answer, with what it depends on. Watches and `impact` work from these."""

from typing import NamedTuple

from ripplewire_producers.replies import Answer


class KeyRead(NamedTuple):
    """A key that an answer depends on. With `inverse`, the entity is the object. No relation means any."""

    subject: str
    subject_id: str | None
    relation: str | None
    inverse: bool = False


class Outcome(NamedTuple):
    answer: Answer
    reads: list[KeyRead]
    stale_at: int | None = None  # when time alone changes the answer, though no stored fact starts or ends
