"""Numbers in running text."""
# ruff: noqa: SIM905  (word lists read best as text)

import re
from typing import NamedTuple

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = {word: value for value, word in enumerate(_SMALL)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}

NUMERAL = rf"\d{{1,4}}|(?:{'|'.join(_TENS)})(?:[-\ ](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL[:0:-1])}"

_FIGURE = re.compile(
    r"(?<![\w.-])(?:[$€£¥] ?|(?:USD|EUR|GBP) )?-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
    r"(?: ?(?:%|percent|thousand|million|billion|trillion|bn|[kmb]n?)\b|%)?"
    r"(?: ?(?:km|cm|mm|kg|mg|miles|metres|meters|feet|ft|tonnes|dollars|euros|pounds|USD|EUR|GBP)\b)?(?![\w])",
    re.IGNORECASE,
)


class FigureWords(NamedTuple):
    start: int
    end: int
    text: str


def whole_number(numeral: str) -> int:
    """The value of a match of `NUMERAL`."""
    return int(numeral) if numeral.isdigit() else sum(_VALUES[word] for word in re.split("[- ]", numeral.lower()))


def find_figures(text: str) -> list[FigureWords]:
    """Each with its currency, scale and unit: "$4.2 billion"."""
    return [FigureWords(*match.span(), match[0]) for match in _FIGURE.finditer(text)]
