"""One question's calls to the model: checked, retried within bounds, and counted."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ripplewire.answering.memo import Memo, digest
from ripplewire.models.base import LanguageModel, ModelError, Prompt
from ripplewire.models.turns import step_aside
from ripplewire_producers.replies import Usage
from ripplewire_producers.text import storable

T = TypeVar("T")

TRIES = 3
SAMPLING_TEMPERATURE = 0.7


class BadReply(ModelError):
    """Every try gave a reply that was empty, cut off or malformed."""


class Dialogue:
    def __init__(self, model: LanguageModel, deadline: float, memo: Memo | None = None) -> None:
        self.model = model
        self.usage = Usage()
        self.deadline = deadline
        self._memo = memo

    def ask(
        self,
        prompt: Prompt,
        parse: Callable[[str], T | None],
        purpose: str,
        *,
        remember: bool = False,
        constrained: bool = False,
        tries: int = TRIES,
    ) -> T:
        """`parse` gives None for a malformed reply. With `remember`, the same prompt is never sent twice.

        The prompt's regex slows a server down, so it is kept for the retries unless `constrained` is set.
        """
        memo = self._memo if remember else None
        key = digest("reply", self.model.name, prompt.messages, prompt.temperature, prompt.seed) if memo else ""
        if memo and (kept := memo.get(key)) and (parsed := parse(kept)) is not None:
            return parsed
        for attempt in range(1, tries + 1):
            sent = prompt if constrained or attempt > 1 else replace(prompt, regex=None)
            step_aside()
            reply = self.model.complete(sent, self.deadline)
            self.usage.model_calls += 1
            self.usage.prompt_tokens += reply.prompt_tokens
            self.usage.completion_tokens += reply.completion_tokens
            text = storable(reply.text).strip()
            if text and not reply.cut_off and (parsed := parse(text)) is not None:
                if memo:
                    memo.put(key, text)
                return parsed
            fault = "cut off" if reply.cut_off else f"malformed ({text[:80]!r})" if text else "empty"
            prompt = replace(
                prompt,
                temperature=max(prompt.temperature, 0.3 * attempt),
                seed=(prompt.seed or 0) + 1000,
                max_tokens=prompt.max_tokens * (2 if reply.cut_off else 1),
                # A reply that opens with a line break would be stopped before it began.
                stop=prompt.stop if text else (),
            )
        how_often = f" in {tries} tries" if tries > 1 else ""
        raise BadReply(f"the model gave no usable reply{how_often} when asked to {purpose}; the last was {fault}")


def sampled(prompt: Prompt, sample: int, seed: int) -> Prompt:
    """The first sample is the greedy one."""
    return replace(prompt, temperature=SAMPLING_TEMPERATURE, seed=seed + sample) if sample else prompt
