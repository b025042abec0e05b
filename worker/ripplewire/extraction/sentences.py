"""Splitting a report into sentences. English only."""

import re
from collections.abc import Iterator

_BREAK = re.compile(r"""(?<=[.!?])["”’')\]]*\s+(?=["“‘'(\[]?[^\Wa-z])""")
_ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\b(?:Mr|Mrs|Ms|Dr|Prof|Sr|Jr|St|Mt|Ft|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|No|vs|Bros"
    r"|Jan|Feb|Mar|Apr|Aug|Sep|Sept|Oct|Nov|Dec))\.$"
)
# "OSLO, March 4 (Wire) - ", "WASHINGTON (AP) — ", "(Wire) - " or "LONDON — "
_DATELINE = re.compile(
    r"^(?:(?:[A-Z][\w./'’-]*,? |\d{1,4},? ){0,8}\([A-Z][\w .&-]{1,30}\)|[A-Z][A-Z./ ]{3,30}(?:, [A-Z][\w. ]{1,20})?)"
    r" ?(?:[–—]|--?(?= )) ?(?=\S)"
)


def sentences_of(report: str) -> list[str]:
    """Each once, and without a dateline, whose place and date are not part of the news."""
    return list(dict.fromkeys(_split(report)))


def paragraphs_of(report: str) -> list[str]:
    """A headline is one."""
    # A line break before a lower-case word, or after one that cannot end a headline, is only wrapping.
    unwrapped = re.sub(r"[ \t]*\r?\n[ \t]*(?=[a-z])", " ", report)
    unwrapped = re.sub(
        r"(\b(?:the|a|an|of|as|to|that|not|and|in|on|by|is|was)|,)[ \t]*\r?\n(?!\s*\n)", r"\1 ", unwrapped
    )
    return [" ".join(line.split()) for line in unwrapped.splitlines() if line.strip()]


def _split(report: str) -> Iterator[str]:
    for paragraph in paragraphs_of(report):
        line, start = _DATELINE.sub("", paragraph), 0
        for gap in _BREAK.finditer(line):
            if not _ABBREVIATION.search(line[max(start, gap.start() - 8) : gap.start()]):
                yield line[start : gap.end()].strip()
                start = gap.end()
        if line[start:]:
            yield line[start:]
