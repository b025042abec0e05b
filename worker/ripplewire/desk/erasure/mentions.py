"""Whether a text mentions one of some names. Pure."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from ripplewire_producers.text import match_key

Words = tuple[str, ...]

# Thai, and the scripts of East Asia, put no space after a name, so each of their characters counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_JSON_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_SHORTEST_BYTES, _FEWEST_DIGITS = 3, 7


class Mentions:
    """A name is found as whole words, whatever their case, accents or separators: `jane_doe` mentions Jane Doe.

    A short name (`Li`) must keep its case, and a small number must be the whole text.
    """

    def __init__(self, names: Iterable[str], spared: Iterable[str] = ()) -> None:
        """A name within one of the `spared` is no mention: Ann Lee is not Mary Ann Lee."""
        self._whole = set(names)
        telling = {words_of(name) for name in self._whole if _is_telling(name)}
        joined = {("".join(words),) for words in telling}
        surname_first = {words[::-1] for words in telling if len(words) == 2 and "".join(words).isalpha()}
        self._phrases = _Phrases(telling | joined | surname_first)
        short = [re.escape(name) for name in self._whole if not _is_telling(name) and any(map(str.isalpha, name))]
        self._short = re.compile(rf"(?<!\w)(?:{'|'.join(short)})(?![\w+#])") if short else None
        self._spared_names = set(spared)
        self._spared = _Phrases({words_of(name) for name in self._spared_names})

    def found_in(self, text: str) -> bool:
        if text in self._whole:
            return text not in self._spared_names
        text = _unescaped(text)
        if self._short and self._short.search(text):
            for name in self._spared_names:
                text = text.replace(name, " ")
            if self._short.search(text):
                return True
        words = words_of(text)
        return any(
            not any(first <= start and end <= last for first, last in self._spared.spans(words))
            for start, end in self._phrases.spans(words)
        )


class _Phrases:
    def __init__(self, phrases: set[Words]) -> None:
        self._phrases = phrases
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for phrase in filter(None, phrases):
            self._lengths[phrase[0]].add(len(phrase))

    def spans(self, words: Words) -> Iterator[tuple[int, int]]:
        if self._lengths.keys().isdisjoint(words):
            return
        for start, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                if words[start : start + length] in self._phrases:
                    yield start, min(start + length, len(words))


def words_of(text: str) -> Words:
    if text.isascii():
        return tuple(_ASCII_WORD.findall(text.lower()))
    letters = unicodedata.normalize("NFKD", match_key(text))
    return tuple(_WORD.findall("".join(letter for letter in letters if not unicodedata.combining(letter))))


def _is_telling(name: str) -> bool:
    letters = "".join(words_of(name))
    return len(letters) >= _FEWEST_DIGITS if letters.isdigit() else len(letters.encode()) >= _SHORTEST_BYTES


def _unescaped(text: str) -> str:
    """Addresses and JSON spell some characters by number."""
    if "\\" in text:
        text = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unquote(text)
