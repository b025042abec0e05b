"""Which way a relation points, in its name and in a question.

"Acme owns Beta" and "the owner of Beta is Acme" say the same with subject and object swapped. In both, Acme acts and
Beta is acted on, so comparing roles tells a forward hop from an inverse one.
"""
# ruff: noqa: SIM905  (word lists read best as text)

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from ripplewire.language.wording import (
    ARTICLES,
    AUXILIARIES,
    FORMS_OF_DO,
    PREPOSITIONS,
    QUESTION_WORDS,
    Token,
    label_words,
    spoken,
    stem,
    term_for,
    tokenize,
)

_MUTUAL = frozenset(
    map(stem, "spouse married partner sibling neighbour neighbor borders twin interacts friend ally rival".split())
)
# A name that ends in "s" is a plural ("members", "headquarters") unless it is one of these.
_VERBS = frozenset(
    """owns runs operates manages leads heads chairs directs employs makes produces manufactures builds develops sells
    supplies serves treats causes prevents inhibits contains includes uses requires needs follows precedes replaces
    succeeds supports sponsors funds hosts holds governs regulates controls coaches teaches writes publishes plays
    speaks likes loves knows borders maintains provides offers affects represents oversees supervises mentors
    wrote won made built bought sold led ran taught""".split()
)


class Form(Enum):
    NOUN = "noun"  # owner
    VERB = "verb"  # owns
    PASSIVE = "passive"  # owned by
    ROLE = "role"  # owner of
    PHRASE = "phrase"  # born in, reports to
    QUESTION = "question"  # what does it treat?


@lru_cache(maxsize=16_384)
def form_of(relation: str) -> Form:
    words = [token.word for token in tokenize(spoken(relation))] or [""]
    if QUESTION_WORDS.intersection(words[:2]) or relation.rstrip().endswith("?"):
        return Form.QUESTION
    if words[-1] in PREPOSITIONS:
        return {"by": Form.PASSIVE, "of": Form.ROLE}.get(words[-1], Form.PHRASE)
    if words[0] in _VERBS or (len(words) == 1 and words[0].endswith("ed") and len(words[0]) > 5):
        return Form.VERB
    return Form.NOUN


def is_mutual(relation: str) -> bool:
    return stem(label_words(relation)[0]) in _MUTUAL


def sentence(subject: str, relation: str, value: str) -> str:
    relation = spoken(relation)
    form = form_of(relation)
    first = relation.split()[0].lower() if relation else ""
    if form is Form.QUESTION:
        return f"{subject}: {relation} {value}."
    if form is Form.NOUN and first not in AUXILIARIES:
        return f"The {relation} of {subject} is {value}."
    if form is Form.VERB or first in AUXILIARIES or (form is Form.PHRASE and first.endswith("s")):
        return f"{subject} {relation} {value}."
    return f"{subject} is {'the ' * (form is Form.ROLE)}{relation} {value}."


def question_for(entity: str, relation: str, inverse: bool) -> str:
    """The question that asks for one hop."""
    form = form_of(relation)
    if inverse:
        return f"Who or what is X? {sentence('X', relation, entity)}"
    if form is Form.QUESTION:
        return f"{entity}: {spoken(relation)}"
    if form is Form.NOUN:
        return f"What is the {spoken(relation)} of {entity}?"
    return sentence(entity, relation, "whom or what")[:-1] + "?"


def points_inverse(relation: str, tokens: Sequence[Token], index: int, start: int) -> bool | None:
    """Whether the word at `index`, which names `relation`, asks for its subject. None if the wording does not tell.

    `start` is where the question names the entity that the chain begins with.
    """
    form = form_of(relation)
    if form is Form.QUESTION:
        return None
    acts = _acts_from_left(form, tokens, index) if index < start else _acts_from_right(form, tokens, index, start)
    if acts is None:
        return None
    if acts and form is not Form.VERB and not _names_a_doer(relation, form, tokens[index].word):
        return None
    return acts != (form in (Form.VERB, Form.ROLE, Form.PHRASE))


def _names_a_doer(relation: str, form: Form, word: str) -> bool:
    """One who manufactures is a manufacturer, but one who resides is no residence."""
    words = label_words(relation)
    if form is not Form.NOUN or word == term_for(relation):
        return True
    return words[-1].endswith(("er", "or", "ers", "ors")) or (len(words) <= 2 and word.startswith(words[-1]))


def _acts_from_left(form: Form, tokens: Sequence[Token], index: int) -> bool | None:
    """The word comes before the entity: "the owner of X", "owned by X", "who owns X"."""
    word, after = tokens[index].word, tokens[index + 1].word
    before = tokens[index - 1].word if index else ""
    if before == "whose":
        return True
    if form is Form.PHRASE:
        return False if after in PREPOSITIONS and after != "of" and before not in ARTICLES else None
    if after == "by":
        return True
    if after == "of":
        return False
    if after in PREPOSITIONS or after in AUXILIARIES:
        return None
    return False if word in _VERBS or word.endswith("ed") or before in ("who", "that") else None


def _acts_from_right(form: Form, tokens: Sequence[Token], index: int, start: int) -> bool | None:
    """The word comes after the entity: "X's owner", "is X owned by", "does X own"."""
    after = tokens[index + 1].word if index + 1 < len(tokens) else ""
    between = {token.word for token in tokens[start:index]}
    if form is Form.PHRASE:
        return None if "'s" in between else True
    if tokens[index - 1].word == "'s" or after == "by":
        return False
    if tokens[index - 1].word in ("its", "their", "his", "her") and "as" in between:  # "has X as its owner"
        return True
    if after == "of" and (index + 2 == len(tokens) or tokens[index - 1].word in ARTICLES):
        return True
    if not after and tokens[0].word == "of" and tokens[index - 1].word in ARTICLES:  # "Of which firms is X the owner?"
        return True
    asks_what_it_does = any(token.word in FORMS_OF_DO for token in tokens[:start])
    if asks_what_it_does and after in ("", "now", "today") and tokens[index - 1].word not in PREPOSITIONS:
        return None if between & {"have", "hold"} else True
    return None
