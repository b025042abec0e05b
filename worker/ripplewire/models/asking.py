"""One call to a language model, for work that can wait and must not be half done."""

import time

from ripplewire.models.base import LanguageModel, ModelError, Prompt, RateLimited

_LONGEST_PAUSE = 30.0


def whole_reply(model: LanguageModel, prompt: Prompt, deadline: float) -> str:
    """Waits out a rate limit until the deadline. Raises `ModelError` for a reply that is empty or cut off."""
    pause = 0.5
    while True:
        try:
            reply = model.complete(prompt, deadline)
            break
        except RateLimited as limit:
            wait = max(limit.retry_after or 0, pause)
            if time.monotonic() + wait >= deadline:
                raise
            time.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)
    if reply.cut_off:
        raise ModelError(f"the model's reply was cut off after {prompt.max_tokens} tokens")
    if not reply.text.strip():
        raise ModelError("the model's reply was empty")
    return reply.text.strip()
