"""What one model server accepts in a chat request, learnt from its refusals. No I/O."""

import math
import re
import time
from collections import Counter
from typing import Any

from ripplewire.models.base import Prompt

Body = dict[str, Any]

# Not every server takes these, and one that refuses them does not always say which.
_EXTENSIONS = frozenset({"structured_outputs", "chat_template_kwargs", "reasoning_effort"})
_OPTIONAL_FIELDS = ("structured_outputs", "chat_template_kwargs", "seed", "stop", "temperature")
# The least reasoning that the model allows is asked for.
_NEXT_EFFORT = {"none": "minimal", "minimal": "low", "low": None}
_ABOUT_EFFORT = re.compile(r"reasoning.?effort|reasoning value|\bthink", re.IGNORECASE)
# Reasoning counts against the token limit, and our limits are sized for the answer alone.
_REASONING_TOKENS = 4_000
_GUESSES_TO_BELIEVE = 3
_GUESS_LASTS_SECONDS = 600


class Dialect:
    """Shared between threads. A race costs at most one more refused request."""

    def __init__(self) -> None:
        self.reasons = False  # The model thinks before it answers, though it was asked not to.
        self._effort: str | None = "none"
        self._limit_field = "max_tokens"
        self._taken: frozenset[str] = frozenset()
        self._left_out_until: dict[str, float] = {}
        self._guesses = Counter[str]()

    def body(self, prompt: Prompt, model: str, without: dict[str, bool]) -> Body:
        reasons = self.reasons or self._effort in ("minimal", "low")
        body = {
            "model": model,
            "messages": list(prompt.messages),
            self._limit_field: prompt.max_tokens + (_REASONING_TOKENS if reasons else 0),
            "temperature": prompt.temperature,
            "seed": prompt.seed,
            "stop": None if reasons else list(prompt.stop) or None,  # It would also stop the reasoning.
            "structured_outputs": {"regex": prompt.regex} if prompt.regex else None,
            "chat_template_kwargs": {"enable_thinking": False},
            "reasoning_effort": self._effort,
        }
        now = time.monotonic()
        return {
            field: value
            for field, value in body.items()
            if value is not None and field not in without and self._left_out_until.get(field, 0) <= now
        }

    def adapt(self, body: Body, complaint: str, without: dict[str, bool]) -> None:
        """Change what the next try sends, if the complaint gives cause.

        Fields to do without are added to `without`, each with whether the server named it.
        """
        if named := [field for field in _OPTIONAL_FIELDS if field in body and re.search(rf"\b{field}\b", complaint)]:
            without |= dict.fromkeys(named, True)
        elif "context" in complaint:
            return
        elif "max_completion_tokens" in complaint and "max_tokens" in body:
            self._limit_field = "max_completion_tokens"
        elif "output limit was reached" in complaint:
            self.reasons = True
        elif "reasoning_effort" in body and _ABOUT_EFFORT.search(complaint):
            self._effort = _NEXT_EFFORT[body["reasoning_effort"]]
        else:
            # A server that takes regexes may still refuse this one.
            without |= dict.fromkeys(body.keys() & (_EXTENSIONS - self._taken | {"structured_outputs"}), False)

    def accepted(self, body: Body, without: dict[str, bool]) -> None:
        """A field that the server has never taken is left out for good if it was named, and else only for a while."""
        self._taken |= frozenset(body)
        for field in without.keys() - self._taken:
            self._guesses[field] += 1
            if without[field]:
                self._left_out_until[field] = math.inf
            elif self._guesses[field] >= _GUESSES_TO_BELIEVE:
                self._left_out_until[field] = time.monotonic() + _GUESS_LASTS_SECONDS
