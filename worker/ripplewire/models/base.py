"""What the rest of Ripplewire needs from a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from ripplewire_producers.errors import RipplewireError, Unavailable


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Message]
    max_tokens: int
    temperature: float = 0.0
    seed: int | None = None
    stop: Sequence[str] = ()
    # A hint: a model that cannot limit its decoding ignores it, so callers validate the reply either way.
    regex: str | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int


class ModelError(RipplewireError):
    """The model gave no usable reply, and waiting will not help."""


class ModelUnavailable(ModelError, Unavailable):
    """The model cannot be reached, is overloaded or ran past the deadline. A later try may work."""


class RateLimited(ModelUnavailable):
    def __init__(self, message: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class LanguageModel(Protocol):
    @property
    def name(self) -> str: ...

    def complete(self, prompt: Prompt, deadline: float) -> Reply:
        """Block until the reply is whole, or `deadline` (on the `time.monotonic` clock) passes.

        Safe to call from many threads; concurrent calls are batched.
        """
        ...
