"""What the model is asked about one sentence, and how its reply is read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ripplewire.extraction.sentences import LONGEST_SENTENCE, Sentence
from ripplewire.language.wording import one_line
from ripplewire.models.base import Message, Prompt, Reply

MOST_FACTS = 3

_TASK = "Rewrite the facts in each text as: thing | attribute | value. Copy names exactly."
# A small model leans towards the last examples, so those are plain facts.
_EXAMPLES = (
    ("Why we must fix our schools", "none"),
    (
        "Orbis has bought Kite Labs, a startup from Oslo.",
        "Kite Labs | owner | Orbis\nKite Labs | based in | Oslo",
    ),
    ("Lena Fisk quit as mayor of Tarn on Friday.", "Tarn | mayor | Lena Fisk | until Friday"),
    ("Fans cheered as the speech ended.", "none"),
    ("Ines Varga replaces Tom Ode as chair of Nordbank on 4 June.", "Nordbank | chair | Ines Varga | from 4 June"),
    ("The metal that pewter ware is made of is tin.", "pewter ware | material | tin"),
    ("The Glass House was designed by Rui Sato.", "The Glass House | architect | Rui Sato"),
    ("The editor of Daily Echo is Dara Quinn.", "Daily Echo | editor | Dara Quinn"),
    ("Piet Maas lives in the town of Delft.", "Piet Maas | residence | Delft"),
)


class Statement(NamedTuple):
    """As the model wrote it. Nothing in it has been checked."""

    subject: str
    relation: str
    object: str
    ends: bool = False
    when: str | None = None


def prompt_for(sentence: Sentence, relations: Sequence[str]) -> Prompt:
    """The sentence is alone in the last message, so that a prefix cache covers all the rest."""
    listed = ", ".join(one_line(relation, 60) for relation in relations)
    messages = [Message(role="system", content=f"{_TASK} Prefer these attributes: {listed}." if listed else _TASK)]
    for text, facts in _EXAMPLES:
        messages += [_turn(text), Message(role="assistant", content=facts)]
    text = one_line(sentence.text, LONGEST_SENTENCE)
    if sentence.leans_on_earlier:
        text = f"({one_line(_antecedent(sentence.earlier), 160)}) {text}"
    messages.append(_turn(text))
    return Prompt(messages, max_tokens=24 * MOST_FACTS, stop=("\n\n",))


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


def _turn(text: str) -> Message:
    """Without the cue, a small model chats about the text."""
    return Message(role="user", content=f"Text: {text}\nFacts:")


def _antecedent(earlier: str) -> str:
    """The latest sentence that names its own subject."""
    lines = earlier.splitlines()
    return next((line for line in reversed(lines) if not Sentence(line, earlier).leans_on_earlier), lines[0])
