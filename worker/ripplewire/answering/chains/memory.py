"""The model's memory of one hop. It is used only where the model shows that it knows."""

from collections import Counter
from collections.abc import Sequence

from ripplewire.answering import prompts
from ripplewire.answering.chains.graph import Step
from ripplewire.answering.dialogue import BadReply, sampled
from ripplewire.answering.inquiry import Inquiry
from ripplewire.language.spelling import Likeness, likeness
from ripplewire.models.base import Prompt
from ripplewire_producers.text import match_key


def known(inquiry: Inquiry, entity: str, step: Step) -> str | None:
    """What it knows comes out the same in other words, and what it invents seldom does.

    The second wording invites "unknown", which a small model also says of things that it half knows. So a name that
    it takes for real gets a third.
    """
    first = recalled(inquiry, entity, step)
    if first is None:
        return None
    second = _reply(inquiry, prompts.fill_the_blank(entity, step, inquiry.when))
    if _agree(first, second):
        return first
    if not inquiry.dialogue.ask(prompts.is_real(entity), prompts.parse_real, "place a name", remember=True):
        return None
    third = _reply(inquiry, prompts.complete_the_row(entity, step, inquiry.when))
    return next((value for value in (first, second) if _agree(value, third)), None)


def recalled(inquiry: Inquiry, entity: str, step: Step, among: Sequence[str] = ()) -> str | None:
    """Its reply to the plain question, unchecked."""
    examples = inquiry.lexicon().examples_of(step.relation, unless_about=entity)
    prompt = prompts.recall(entity, step, inquiry.when, examples, among)
    replies = [
        _ask(inquiry, sampled(prompt, sample, inquiry.options.seed)) for sample in range(inquiry.options.samples)
    ]
    winner = Counter(map(match_key, replies)).most_common(1)[0][0]
    value = next(reply for reply in replies if match_key(reply) == winner)
    return None if value == prompts.UNKNOWN else value


def _reply(inquiry: Inquiry, prompt: Prompt) -> str | None:
    try:
        reply = _ask(inquiry, prompt)
    except BadReply:
        return None
    return None if reply == prompts.UNKNOWN else reply


def _agree(value: str | None, other: str | None) -> bool:
    if value is None or other is None:
        return False
    shorter, longer = sorted((value, other), key=len)
    is_initials = shorter.isupper() and shorter.replace(".", "").startswith("".join(filter(str.isupper, longer)) or "-")
    return is_initials or likeness(shorter, longer) in (Likeness.SAME, Likeness.SHORTENED, Likeness.SLIP)


def _ask(inquiry: Inquiry, prompt: Prompt) -> str:
    return inquiry.dialogue.ask(prompt, prompts.parse_name, "recall a fact", remember=True)
