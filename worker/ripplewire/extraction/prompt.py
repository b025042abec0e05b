"""What the language model is asked about a report, and how its reply is read."""

import re
from typing import NamedTuple

from ripplewire.language.wording import one_line
from ripplewire.models.base import Message, Prompt

_MOST_FACTS = 4
LONGEST_PASSAGE = 600

_TASK = "List the lasting facts in each text as: thing | attribute | value. Copy names exactly."
# A small model leans towards the last examples, so those are plain facts.
_EXAMPLES = (
    ("Why we must fix our schools", "none"),
    (
        "Orbis has bought Kite Labs, a startup from Oslo, it said on Friday.",
        "1. Kite Labs | owner | Orbis\n2. Kite Labs | headquarters | Oslo",
    ),
    ("Lena Fisk met voters in Tarn on Friday, and criticised Rolf Eng. Fans cheered.", "none"),
    ("Ines Varga replaces Tom Ode as chair of Nordbank on 4 June.", "1. Nordbank | chair | Ines Varga"),
    ("The metal that pewter ware is made of is tin.", "1. pewter ware | material | tin"),
    ("The Glass House was designed by Rui Sato.", "1. The Glass House | architect | Rui Sato"),
    ("The editor of Daily Echo is Dara Quinn.", "1. Daily Echo | editor | Dara Quinn"),
    ("Piet Maas lives in the town of Delft.", "1. Piet Maas | residence | Delft"),
)
_ATTRIBUTE_TASK = (
    "A reference book keeps lasting attributes of people, places and organisations. It leaves out what happened once,"
    " and what was said or felt. Say of each attribute whether it is lasting or passing."
)
_ATTRIBUTES = (
    ("treasurer", "lasting"),
    ("remark", "passing"),
    ("opponent", "passing"),
    ("population", "lasting"),
    ("visited", "passing"),
    ("married to", "lasting"),
    ("action", "passing"),
    ("insurer", "lasting"),
    ("former coach", "passing"),
    ("final score", "passing"),
    ("birthplace", "lasting"),
    ("victim", "passing"),
    ("flagship product", "lasting"),
    ("topic", "passing"),
    ("head chef", "lasting"),
    ("guest", "passing"),
    ("annual budget", "lasting"),
)


class Triple(NamedTuple):
    """As the model wrote it. Nothing in it has been checked."""

    subject: str
    relation: str
    object: str


def facts_prompt(passage: str, most: int) -> Prompt:
    """The passage is alone in the last message, so that a prefix cache covers all the rest."""
    most = min(most, _MOST_FACTS)
    turns = [(f"Text: {text}\nFacts:", facts) for text, facts in _EXAMPLES]
    messages = _chat(_TASK, turns, f"Text: {one_line(passage, 2 * LONGEST_PASSAGE)}\nFacts:")
    # The lines are numbered so that the list can be stopped. A reply that is still cut off is a fault.
    return Prompt(messages, max_tokens=80 * most, stop=("\n\n", f"\n{most + 1}"))


def triples_in(reply: str) -> list[Triple] | None:
    """None if the reply is neither facts nor "none"."""
    triples = []
    for line in reply.splitlines():
        parts = [part.strip() for part in re.sub(r"^\s*(?:[-*•]|\d\.)\s+", "", line).strip("| ").split("|")]
        if len(parts) >= 3 and all(parts[:3]):
            triples.append(Triple(parts[0], parts[1].removeprefix("new "), parts[2]))
    is_none = re.match(r"\W*(?:1\W+)?none\b", reply, re.I)
    return list(dict.fromkeys(triples))[:_MOST_FACTS] if triples or is_none else None


def attribute_prompt(relation: str) -> Prompt:
    turns = [(f"Attribute: {attribute}", verdict) for attribute, verdict in _ATTRIBUTES]
    messages = _chat(_ATTRIBUTE_TASK, turns, f"Attribute: {one_line(relation, 60)}")
    return Prompt(messages, max_tokens=40, stop=("\n",), regex="lasting|passing")


def is_lasting(reply: str) -> bool:
    return bool(re.match(r"\W*lasting", reply, re.I))


def _chat(task: str, turns: list[tuple[str, str]], last: str) -> list[Message]:
    messages = [Message(role="system", content=task)]
    for asked, answered in turns:
        messages += [Message(role="user", content=asked), Message(role="assistant", content=answered)]
    return [*messages, Message(role="user", content=last)]
