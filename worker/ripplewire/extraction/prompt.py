"""What the model is asked about one sentence, and how its reply is read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ripplewire.answering.wording import one_line
from ripplewire.extraction.sentences import LONGEST_SENTENCE, Sentence
from ripplewire.llm.base import Message, Prompt, Reply

MOST_FACTS = 3

_TASK = (
    "List the facts that the text states, one a line, as: thing | attribute | value. Copy names exactly. "
    "Use a listed attribute where one fits. Add '| from DATE' or '| until DATE' if the text says when it begins "
    "or ends. Write none if it states no lasting fact about a named thing."
)
_EXAMPLE_RELATIONS = "owner, mayor, chair, parent company, member of, architect, residence, material, based in"
_EXAMPLES = (
    ("Ines Varga replaces Tom Ode as chair of Nordbank on 4 June.", "Nordbank | chair | Ines Varga | from 4 June"),
    ("Piet Maas lives in the town of Delft.", "Piet Maas | residence | Delft"),
    ("Fans cheered as the speech drew to a close.", "none"),
    ("The Glass Pavilion was designed by Rui Sato.", "The Glass Pavilion | architect | Rui Sato"),
    ("Lena Fisk stepped down as mayor of Tarnby on Friday.", "Tarnby | mayor | Lena Fisk | until Friday"),
    ("The metal that pewter ware is made of is tin.", "pewter ware | material | tin"),
    (
        "Orbis Group has bought Kite Labs, a startup from Oslo.",
        "Kite Labs | parent company | Orbis Group\nKite Labs | based in | Oslo",
    ),
    ("Why the plan to fix our schools matters", "none"),
    ("The owner of Hotel Miramar is Dara Quinn.", "Hotel Miramar | owner | Dara Quinn"),
    (
        "(Omar Reyes is a cellist.) He joined the Lark Quartet in 2019.",
        "Omar Reyes | member of | Lark Quartet | from 2019",
    ),
)


class Statement(NamedTuple):
    """As the model wrote it. Nothing in it has been checked."""

    subject: str
    relation: str
    object: str
    ends: bool = False
    when: str | None = None


def prompt_for(sentence: Sentence, relations: Sequence[str]) -> Prompt:
    """The sentence comes last, so that a server's prefix cache covers all the rest."""
    messages = [Message(role="system", content=_TASK)]
    for index, (text, facts) in enumerate(_EXAMPLES):
        messages += [_turn(text, "" if index else _EXAMPLE_RELATIONS), Message(role="assistant", content=facts)]
    text = one_line(sentence.text, LONGEST_SENTENCE)
    if sentence.leans_on_earlier:
        text = f"({one_line(_antecedent(sentence.earlier), 160)}) {text}"
    messages.append(_turn(text, ", ".join(one_line(relation, 60) for relation in relations)))
    return Prompt(messages, max_tokens=30 * MOST_FACTS, stop=("\n\n",))


def statements_in(reply: Reply) -> list[Statement]:
    lines = reply.text.strip().splitlines()
    statements = []
    for line in lines[:-1] if reply.cut_off else lines:
        parts = [part.strip() for part in re.sub(r"^\s*(?:[-*•]|\d\.)\s+", "", line).strip("| ").split("|")]
        if len(parts) >= 3 and all(parts[:3]):
            when = parts[3] if len(parts) > 3 else ""
            ends = when.lower().startswith("until")
            statements.append(Statement(parts[0], parts[1], parts[2], ends, when or None))
    return statements[:MOST_FACTS]


def _turn(text: str, relations: str) -> Message:
    return Message(role="user", content=f"Attributes: {relations}\n\nText: {text}" if relations else f"Text: {text}")


def _antecedent(earlier: str) -> str:
    """The latest sentence that names its own subject."""
    lines = earlier.splitlines()
    return next((line for line in reversed(lines) if not Sentence(line, earlier).leans_on_earlier), lines[0])
