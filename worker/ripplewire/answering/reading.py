"""What kind of question it is, which stored names it holds, and when it asks about. Needs no model and no encoder."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ripplewire.language.mentions import Mention, capitals, spans, stored_mentions
from ripplewire.language.periods import Period, find_period
from ripplewire.language.wording import AUXILIARIES, QUESTION_WORDS, Token, tokenize
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.errors import AmbiguousName

Shape = Literal["chain", "count", "verify", "open"]

_COURTESY = re.compile(
    r"(?i)^\s*(?:please,? )?(?:(?:can|could|would|will) you (?:please )?(?:tell me|say|name|list|find|give me)"
    r"|do you know)(?: if| whether)?\b[ ,:]*"
)
_COMPARING = frozenset({"than", "same", "both", "either", "neither", "compare", "versus", "vs", "why", "not"})
_SUPERLATIVE = re.compile(r"(?:old|young|larg|bigg|small|tall|long|short|high|low|cheap|rich|new|earli|fast)est|fewest")


@dataclass(frozen=True)
class Question:
    text: str  # without its date, and without ids given to tell namesakes apart
    tokens: list[Token]
    stored: list[Mention]
    shape: Shape
    period: Period | None = None
    chosen_ids: dict[str, str] = field(default_factory=dict)


def read_question(asked: str, snapshot: Snapshot) -> Question:
    text = " ".join(asked.split())
    courtesy = _COURTESY.match(text)
    indirect = bool(courtesy and courtesy[0].strip(" ,:").lower().endswith((" if", " whether")))
    text = text[courtesy.end() :] if courtesy else text
    tokens, stored = _names_in(text, snapshot)
    period = _period(text, tokens, stored, snapshot)
    rest = text[: period.start].rstrip() + text[period.end :] if period else text
    chosen_ids = {}
    for mention in stored:
        for entity_id in _namesakes(mention.text, snapshot):
            given = re.compile(rf" ?[(\[]?(?:(?:with )?id:? )?(?<![\w-]){re.escape(entity_id)}(?![\w-])[)\]]?")
            if entity_id.casefold() not in mention.text.casefold() and given.search(rest):
                chosen_ids[mention.text] = entity_id
                rest = given.sub("", rest)
    if rest != text:
        text = rest.lstrip(" ,")
        tokens, stored = _names_in(text, snapshot)
    return Question(text, tokens, stored, "verify" if indirect else _shape(tokens, stored), period, chosen_ids)


def _period(text: str, tokens: list[Token], stored: list[Mention], snapshot: Snapshot) -> Period | None:
    """None also where the date is a value that is asked about, as in "was it founded in 1998?"."""
    places = [(tokens[mention.first].start, tokens[mention.last - 1].end) for mention in stored]
    period = find_period(text, places, snapshot.at.astimezone(snapshot.zone))
    if period is None:
        return None
    before = text[: period.start].lower().split() or [""]
    if not (before[-1].endswith("ed") or before[-1] in ("born", "built", "made", "due", "sold")):
        return period
    date_is_stored = any(period.start <= start < period.end for start, _ in places)
    names = sum(not period.start <= start < period.end for start, _ in places)
    return None if (before[0] in AUXILIARIES and names == 1) or (date_is_stored and not names) else period


def _names_in(text: str, snapshot: Snapshot) -> tuple[list[Token], list[Mention]]:
    tokens = tokenize(text)
    found = spans(text, tokens)
    return tokens, stored_mentions(found, snapshot.known_names(found))


def _namesakes(name: str, snapshot: Snapshot) -> list[str]:
    try:
        snapshot.entity(name)
    except AmbiguousName as ambiguity:
        return [candidate["subject_id"] for candidate in ambiguity.candidates]
    return []


def _shape(tokens: list[Token], stored: list[Mention]) -> Shape:
    named = {index for mention in stored for index in range(mention.first, mention.last)}
    capital = capitals(tokens)
    words = [
        token.word if index not in named and not (index and capital[index]) else ""
        for index, token in enumerate(tokens)
    ]
    name_like = named.union(index for index, is_capital in enumerate(capital) if is_capital and index)
    joined = [
        index - 1 in sides and not sides.isdisjoint((index + 1, index + 2))
        for index, word in enumerate(words)
        if (sides := {"or": name_like, "and": named}.get(word))
    ]
    if any(joined) or _COMPARING.intersection(words) or any(_SUPERLATIVE.fullmatch(word) for word in words[:4]):
        return "open"
    if words and words[0] in AUXILIARIES and not QUESTION_WORDS.intersection(words[:2]):
        return "open" if "or" in words else "verify"
    return "count" if words[:2] == ["how", "many"] else "chain"
