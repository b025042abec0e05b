"""Finding the model's names in the text, so that it can propose nothing that the text does not name."""

import re
import unicodedata

from ripplewire.language.wording import FUNCTION_WORDS, label_words, stem

_PRONOUNS = frozenset("he she it they we i you his her its their him them this that none unknown".split())  # noqa: SIM905
_FORMER = re.compile(r"\b(?:former|formerly|ex|then|late|one-time|previously)[ -]((?:\S+ ?){1,5})", re.I)


def find_name(name: str, text: str) -> str | None:
    """The name as the text spells it. Case, accents, the kind of quote and a leading article make no difference."""
    name = name.strip().strip('"“”')
    letters = "".join(map(_base_letter, text))
    for wanted in dict.fromkeys((name, name.rstrip(".,;"), re.sub(r"^(?:the|an?) ", "", name, flags=re.I))):
        if wanted.lower() in _PRONOUNS or not re.search(r"\w", wanted):
            return None
        pattern = r"\s+".join(re.escape(word) for word in "".join(map(_base_letter, wanted)).split())
        if match := re.search(rf"(?<!\w){pattern}(?!\w)", letters):
            found = text[match.start() : match.end()]
            # A full stop belongs to "Inc." and "U.S.", but not to a name that merely ends the sentence.
            ends_sentence = match.end() == len(text) and not re.search(r"\b(?:\w|Inc|Ltd|Co|Corp|Jr|Sr)\.$", found)
            return found.removesuffix(".") if ends_sentence else found
    return None


def full_name(name: str, earlier: str) -> str:
    """ "Bo Lind" for "Lind", where the text has introduced one such person."""
    if " " in name or not name[0].isupper():
        return name
    given = re.findall(rf"\b([^\W\d_a-z][\w'’-]+) {re.escape(name)}\b", earlier)
    names = {word for word in given if word.lower() not in FUNCTION_WORDS | {"mr", "ms", "mrs", "dr"}}
    return f"{names.pop()} {name}" if len(names) == 1 else name


def is_called_former(relation: str, sentence: str) -> bool:
    """Whether the sentence speaks of a past holder, as in "former chief executive Ana Núñez"."""
    stems = {stem(word) for word in label_words(relation)}
    return any(stems & {stem(word) for word in re.findall(r"\w+", m[1].lower())} for m in _FORMER.finditer(sentence))


def _base_letter(character: str) -> str:
    """One character for one, so that positions are kept."""
    return {"’": "'", "‘": "'", "–": "-", "“": '"', "”": '"'}.get(
        character, unicodedata.normalize("NFD", character)[0].lower()[0]
    )
