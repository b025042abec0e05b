"""An answer, with what it depends on. Watches and `impact` work from these."""

from typing import NamedTuple

from ripplewire_producers.replies import Answer

# As the subject of a read: every key of the relation.
EVERYONE = ""


class KeyRead(NamedTuple):
    """A key that an answer depends on. With `inverse`, the entity is the object. No relation means any."""

    subject: str
    subject_id: str | None
    relation: str | None
    inverse: bool = False
    past: bool = False  # Other times than the present were read.
    identity_only: bool = False  # None of its keys was read; all that matters is whom the name stands for.


class Outcome(NamedTuple):
    answer: Answer
    reads: list[KeyRead]
    stale_at: int | None = None  # when time alone may next change the answer
