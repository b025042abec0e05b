"""Splitting a report into sentences, and telling those that assert nothing. English only."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST_SENTENCE = 600

_BREAK = re.compile(r"""(?<=[.!?])["”’')\]]*\s+(?=["“‘'(\[]?[^\Wa-z])""")
_ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\b(?:Mr|Mrs|Ms|Dr|Prof|Sr|Jr|St|Mt|Ft|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|No|vs|Bros"
    r"|Jan|Feb|Mar|Apr|Aug|Sep|Sept|Oct|Nov|Dec))\.$"
)
_DENIAL = (
    r"den(?:y|ies|ied|ying|ial)|refut\w+|debunk\w*|untrue|incorrect\w*|wrongly|mistakenly|falsely|hoax|rul\w+ out"
    r"|dismiss\w+ (?:the |as )?(?:report|claim|suggestion)s?"
)
_RUMOUR = (
    r"rumou?r\w*|reportedly|alleg(?:e|es|ed|edly|ations?)|supposedly|purported\w*|apparently|speculat\w+|unconfirmed"
    r"|unverified|sources? (?:say|said|tell|told|close|familiar|suggest)\w*|according to (?:\w+ )?(?:sources|people)"
    r"|(?:said|thought|believed|understood|reported|tipped|expected|likely|unlikely|poised|set|favou?rite) to"
    r"|in talks|whether|perhaps|possibly|probably|maybe"
)
# These also occur in names and titles ("Theresa May"), so they count only in lower case or at the start.
_NEGATION = r"not|never|no(?! longer)|neither|nor|cannot|\w+n['’]t|false|fake|(?:fail|refus|declin)\w+ to"
_DOUBT = (
    r"may|might|could|would|should|if|unless|suppose|imagine|claim(?:s|ed)?|suggest(?:s|ed)|seem(?:s|ed)?"
    r"|(?:appear|plan|hope|want|intend|aim|seek)(?:s|ed|ned|ing|ning)? to|consider(?:s|ing)|mull(?:s|ing)"
    r"|candidate|contender|front-?runner|predict\w*|doubt\w*"
)
_ASKING = re.compile(r"""\?["”’')\]]*$|^(?:Is|Are|Was|Were|Does|Did|Has|Have|Can) [A-Z][^.]*$""")
_ALWAYS = {"a denial": re.compile(rf"\b(?:{_DENIAL})\b", re.I), "a rumour": re.compile(rf"\b(?:{_RUMOUR})\b", re.I)}
_IN_LOWER_CASE = {"a denial": re.compile(rf"\b(?:{_NEGATION})\b"), "uncertain": re.compile(rf"\b(?:{_DOUBT})\b")}
_REFERS_BACK = re.compile(r"\b(?:it|this|that|the (?:report|claim|rumou?r|story|account|suggestion|move)s?)\b", re.I)
_LEANS_ON_EARLIER = re.compile(
    r"(?:^|, )(?:he|she|it|they|his|her|its|their|the (?:company|firm|club|city|group))\b", re.I
)


class Sentence(NamedTuple):
    text: str
    # The report up to here, where a pronoun or a surname finds its full name.
    earlier: str = ""
    # Why the model is not asked about it.
    skipped: str | None = None

    @property
    def leans_on_earlier(self) -> bool:
        return bool(self.earlier and _LEANS_ON_EARLIER.search(self.text))


def sentences_of(report: str) -> list[Sentence]:
    texts = list(dict.fromkeys(_split(report)))
    reasons = [_why_skipped(text) for text in texts]
    for index, text in enumerate(texts[1:]):
        if (kind := _denial_or_rumour(text)) and _REFERS_BACK.search(text):
            reasons[index] = reasons[index] or f"the next sentence makes it {kind}"
    return [Sentence(text, "\n".join(texts[:index]), reasons[index]) for index, text in enumerate(texts)]


def _split(report: str) -> Iterator[str]:
    # A line break before a lower-case word, or after one that cannot end a headline, is only wrapping.
    unwrapped = re.sub(r"[ \t]*\r?\n[ \t]*(?=[a-z])", " ", report)
    unwrapped = re.sub(
        r"(\b(?:the|a|an|of|as|to|that|not|and|in|on|by|is|was)|,)[ \t]*\r?\n(?!\s*\n)", r"\1 ", unwrapped
    )
    for line in unwrapped.splitlines():
        line, start = " ".join(line.split()), 0
        for gap in _BREAK.finditer(line):
            if not _ABBREVIATION.search(line[max(start, gap.start() - 8) : gap.start()]):
                yield line[start : gap.end()].strip()
                start = gap.end()
        if line[start:]:
            yield line[start:]


def _why_skipped(text: str) -> str | None:
    if len(text) > LONGEST_SENTENCE:
        return f"it is longer than {LONGEST_SENTENCE} characters"
    if len(text.split()) < 3:
        return "it is too short to state a fact"
    if _ASKING.search(text):
        return "it is a question"
    if kind := _denial_or_rumour(text):
        return f"it reads as {kind}"
    is_title_case = not re.search(r"\b[a-z]{3,}", re.sub(r"\b(?:the|and|for)\b", "", text))
    lowered = text.lower() if is_title_case else text if text.startswith("May ") else text[0].lower() + text[1:]
    lowered = re.sub(r"not only|\d may\b|\bmay \d|\b(?:in|from|since|until) may\b|\bno\. ?\d", "", lowered)
    return next((f"it reads as {kind}" for kind, words in _IN_LOWER_CASE.items() if words.search(lowered)), None)


def _denial_or_rumour(text: str) -> str | None:
    return next((kind for kind, words in _ALWAYS.items() if words.search(text)), None)
