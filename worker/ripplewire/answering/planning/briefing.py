"""The prompt that asks a model for a query. Fixed text comes first, for the prefix cache. No I/O.

A user's text enters only through `one_line` or the notation, so it cannot start a line or spell a control token.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ripplewire.answering.demonstrations.shapes import Shape
from ripplewire.answering.naming import Name
from ripplewire.answering.planning import notation
from ripplewire.answering.planning.surroundings import Sample
from ripplewire.answering.prompts import conversation
from ripplewire.answering.reading import Question
from ripplewire.language.wording import one_line
from ripplewire.models.base import Message, Prompt
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.queries import literal

CONTEXT_TOKENS = 3072  # the least that we ask of a server
_REPLY_TOKENS = 160
_SECOND_TRY_TOKENS = 300  # the first reply, and what is wrong with it
_TURN_TOKENS = 16  # what a chat template adds to a question and its reply
_TEMPLATE_TOKENS = 80
_COMPLAINT_LENGTH = 300
_SAMPLE_LENGTH = 60
_SURE_OF_ROOM = 8  # so many of the names' facts come before any demonstration
# Errs on the high side: a token is taken to be up to six letters, a digit, a mark, or a byte of anything but ASCII.
_TOKEN = re.compile(rb"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[^ ]")

INSTRUCTION = """Write the query for a question about a ledger of dated facts. Reply with the query alone.

Write each fact that is needed on a line, as subject | relation | object, the same way round as the ledger has it. \
Use variables such as ?x for whatever the question does not name. Never fill in an answer yourself.
A line means now, unless times follow it, each after a |:
in 2019-05, from 2001 to 2005, since 2001, until 2001, before 2001, after 2001
began in 2019, ended since 2019
ever, former, first, last, previous, next
before NAME, after NAME (the one just before or after that one)
while line 1, when line 1 began, when line 1 ended
absent (there is no such fact)
Then any conditions: where ?x > 5 (or = != < <= >=), where ?x in PLACE, where ?x one of NAME | NAME
The last line is one of:
give ?x
give count of ?x
give yes or no
give start of line 1 (or end, duration, sources)
give ?x with highest ?y (or lowest)
give ?x with longest line 1 (or shortest)
give commonest ?x (or rarest)
give all about NAME
give changes of NAME | in 2019

Use every name, date, figure and condition in the question. If no relation of the ledger means what is asked, never \
take another: write the one that is needed, in double quotes. If no query can say what is asked, reply: cannot

For example, with these facts:
Sea Wren | captain | Joren Pike
Sea Wren | home port | Port Ansel
Joren Pike | licence date | 1998-04-02

Question: Who skippered the Wren two years ago?
Names: Wren = Sea Wren
Dates: two years ago = in 2021
Sea Wren | captain | ?x | in 2021
give ?x

Question: Which ship does Pike command?
Names: Pike = Joren Pike
?x | captain | Joren Pike
give ?x

Question: Where was Joren Pike licensed?
Joren Pike | "place of licence" | ?x
give ?x

Question: Who is the cook on the Sea Wren's sister ship?
Sea Wren | "sister ship" | ?s
?s | "cook" | ?x
give ?x"""


@dataclass(frozen=True)
class Material:
    """What could be shown. In each list, the most useful comes first."""

    question: Question
    facts: Sequence[Sample]  # of the question's names, then of their neighbours
    other_facts: Sequence[Sample]
    other_relations: Sequence[str]
    shapes: Sequence[Shape]


def estimate_tokens(text: str) -> int:
    return len(_TOKEN.findall(text.encode()))


def brief(material: Material) -> Prompt:
    """Raises `InvalidInput` if even the question leaves no room."""
    question = material.question
    request = "\n".join([f"Question: {one_line(question.text, FIELD_BYTES['question'])}", *_glosses(question)])
    room = _Room(CONTEXT_TOKENS - _REPLY_TOKENS - _SECOND_TRY_TOKENS - _TEMPLATE_TOKENS)
    if not room.takes(INSTRUCTION + request):
        raise InvalidInput(None, "the question is too long for the model to plan")

    facts = [fact for fact in material.facts[:_SURE_OF_ROOM] if room.takes(_fact(fact))]
    examples = [example for example in map(_example, material.shapes) if room.takes("".join(example), _TURN_TOKENS)]
    facts += [fact for fact in (*material.facts[_SURE_OF_ROOM:], *material.other_facts) if room.takes(_fact(fact))]
    shown = dict.fromkeys(literal(fact.relation) for fact in facts)
    others = [
        relation
        for relation in map(literal, material.other_relations)
        if relation not in shown and room.takes(notation.write_term(relation))
    ]

    ledger = ["The ledger has facts such as:", *map(_fact, facts)] if facts else []
    if others:
        ledger.append(f"Other relations: {'; '.join(map(notation.write_term, others))}")
    return Prompt(
        conversation(INSTRUCTION, reversed(examples), "\n".join([*ledger, "", request]).strip()),
        max_tokens=_REPLY_TOKENS,
        regex=notation.grammar(_terms(question), [*shown, *others]),
    )


def with_complaint(prompt: Prompt, reply: str, complaint: str) -> Prompt:
    said = one_line(complaint, _COMPLAINT_LENGTH).replace("¦", "|")
    second_try: list[Message] = [
        {"role": "assistant", "content": reply},
        {"role": "user", "content": f"Check this: {said}\nReply with the whole query again."},
    ]
    return replace(prompt, messages=[*prompt.messages, *second_try])


class _Room:
    def __init__(self, tokens: int) -> None:
        self._left = tokens

    def takes(self, text: str, extra: int = 1) -> bool:
        needed = estimate_tokens(text) + extra
        if needed > self._left:
            return False
        self._left -= needed
        return True


def _example(shape: Shape) -> tuple[str, str]:
    reply = shape.reply if isinstance(shape.reply, str) else notation.write(shape.reply)
    return f"Question: {one_line(shape.question)}", reply


def _fact(fact: Sample) -> str:
    subject, value = (one_line(name, _SAMPLE_LENGTH) for name in (fact.subject, fact.object))
    return " | ".join(notation.write_term(literal(term)) for term in (subject, fact.relation, value))


def _glosses(question: Question) -> list[str]:
    names = [gloss for name in question.names if (gloss := _gloss(name))]
    dates = [
        f"{one_line(question.text[date.start : date.end])} = {notation.write_period(date.period)}"
        for date in question.dates
    ]
    return [f"{title}: {'; '.join(lines)}" for title, lines in (("Names", names), ("Dates", dates)) if lines]


def _gloss(name: Name) -> str | None:
    written = notation.write_term(literal(name.text))
    meanings = [notation.write_term(literal(stored)) for stored in name.stored]
    if name.places:
        meanings.append(f"a place, as in {one_line(name.places[0], _SAMPLE_LENGTH)} (where ?p in {written})")
    if not meanings:
        return f"{written} is not in the ledger"
    return None if meanings == [written] else f"{written} = {' or '.join(meanings)}"


def _terms(question: Question) -> list[str]:
    names = [term for name in question.names for term in (*name.stored, name.text)]
    return [literal(term) for term in (*names, *(figure.text for figure in question.figures))]
