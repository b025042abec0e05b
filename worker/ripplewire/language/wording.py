"""The words of a question or a relation's name: what they are, where they stand, and which carry meaning."""
# ruff: noqa: SIM905  (word lists read best as text)

import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import snowballstemmer

from ripplewire_producers.text import match_key

ARTICLES = frozenset({"a", "an", "the"})
PREPOSITIONS = frozenset(
    "about against as at by for from in into of on onto over through to under upon via with within".split()
)
FORMS_OF_DO = frozenset({"do", "does", "did"})
FORMS_OF_BE = frozenset({"am", "is", "are", "was", "were", "be", "been", "being"})
AUXILIARIES = FORMS_OF_DO | FORMS_OF_BE | frozenset("has have had can could will would should may might must".split())
QUESTION_WORDS = frozenset("who whom whose what which where when why how".split())
# These say what kind of thing is wanted, so they count a little towards the last hop.
TELLING_QUESTION_WORDS = frozenset({"who", "whom", "where", "when"})
# A deputy mayor is not the mayor.
QUALIFIERS = frozenset({"deputy", "vice", "assistant", "shadow", "acting", "interim", "honorary"})
_FILLERS = frozenset(
    """'s and or but if that this these those it its he she his her him they their them i me my we us our you your
    there here so also then now today currently current presently present-day please tell give show list say know
    name named names called one ones person people individual someone entity thing exactly actually really still
    all any some than""".split()
)
_LIGHT_WORDS = frozenset("holds held occupies occupied fills filled became becomes remains".split())
FUNCTION_WORDS = ARTICLES | PREPOSITIONS | AUXILIARIES | QUESTION_WORDS | _FILLERS

_TOKEN = re.compile(r"(?<=[\w.!)\"”])['’][sS]\b|(?<=s)['’](?=\s)|\w+(?:(?:[.&]|['’](?![sS]\b))\w+)*")
_BARE = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"})
_CAMEL_HUMP = re.compile(r"(?<=[a-z])[A-Z](?=[a-z])")
_stemmer = snowballstemmer.stemmer("english")
_stemmer_lock = threading.Lock()


@dataclass(frozen=True)
class Token:
    text: str
    word: str
    start: int
    end: int

    @property
    def carries_meaning(self) -> bool:
        return self.word not in FUNCTION_WORDS


def tokenize(text: str) -> list[Token]:
    return [
        Token(match[0], "'s" if match[0][0] in "'’" else match[0].casefold(), match.start(), match.end())
        for match in _TOKEN.finditer(text)
    ]


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def plain(text: str) -> str:
    """A name without its case, accents, punctuation or leading article."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold().translate(_BARE)) if not unicodedata.combining(c)
    )
    words = re.findall(r"[\w+#]+", letters.replace(".", "").replace("&", " and "))
    return " ".join(words[1:] if len(words) > 1 and words[0] == "the" else words)


def spoken(relation: str) -> str:
    """A relation's name as words: `reports_to` and `reportsTo` are both "reports to"."""
    return " ".join(_CAMEL_HUMP.sub(lambda hump: " " + hump[0].lower(), relation).replace("_", " ").split())


@lru_cache(maxsize=16_384)
def label_words(relation: str) -> tuple[str, ...]:
    tokens = tokenize(spoken(relation))
    words = [token.word for token in tokens if token.carries_meaning] or [token.word for token in tokens]
    return tuple(dict.fromkeys(words)) or (match_key(relation),)


@lru_cache(maxsize=16_384)
def term_for(relation: str) -> str:
    """The `word` of a token that stands for a relation's whole name."""
    return " ".join(token.word for token in tokenize(spoken(relation)))


def asked_by(tokens: Sequence[Token]) -> int | None:
    """The place of the one word that names the last hop, in "who APPOINTED the…" and "how OLD is…"."""
    if len(tokens) < 4 or not tokens[1].carries_meaning or tokens[1].word in _LIGHT_WORDS:
        return None
    opening, after = tokens[0].word, tokens[2]
    takes_an_object = after.word in ARTICLES or after.text[0].isupper()
    return 1 if (opening == "who" and takes_an_object) or (opening == "how" and after.word in FORMS_OF_BE) else None


def asks_with_a_verb(tokens: Sequence[Token]) -> bool:
    """True of "who supervises it" and "how much does it earn", and not of "who is its dean" or "the debt of it"."""
    words = [token.word for token in tokens]
    if {"of", "'s", "its", "have", *FORMS_OF_BE}.intersection(words):
        return False
    return len(words) > 2 and (words[0] == "who" or not FORMS_OF_DO.isdisjoint(words))


def one_line(text: str, limit: int = 300) -> str:
    """Text made safe to stand in a prompt: it cannot start a new line or spell a chat template's control token."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    flat = " ".join(printable.replace("<", "‹").replace(">", "›").replace("|", "¦").split())
    flat = re.sub(r"\[(/?[A-Z_]{3,})\]", r"(\1)", flat)
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"
