"""The default strategy's prompts, each with the parser of its reply. Fixed text comes first, for the prefix cache.

Every piece of a user's text passes through `one_line`. No reply is trusted for more than a name or a yes or no.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.demonstrations.demonstration import DemoHop
from ripplewire.language.direction import question_for, sentence
from ripplewire.language.wording import one_line, spoken
from ripplewire.models.base import Message, Prompt

UNKNOWN = "unknown"
MOST_HOPS = 5


def conversation(instruction: str, examples: Iterable[tuple[str, str]], request: str) -> list[Message]:
    messages: list[Message] = [{"role": "system", "content": instruction}]
    for asked, replied in examples:
        messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": replied}]
    return [*messages, {"role": "user", "content": request}]


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


class Proposal(NamedTuple):
    start: str
    relations: tuple[str, ...]


_PLANS = (
    ("Where is the firm that supplies Oakmill located?", "Oakmill > supplier > location"),
    ("who referees the harbour cup", "harbour cup > referee"),
    ("How tall is the Daily Echo's editor?", "Daily Echo > editor > height"),
    (
        "What is the capital of the home country of the artist who painted The Scream?",
        "The Scream > painter > nationality > capital",
    ),
    ("Who translated the novel Kim?", "Kim > translator"),
    ("In which town does the wife of the head of Elm School reside?", "Elm School > principal > spouse > residence"),
)


def plan(question: str) -> Prompt:
    """It lists none of the ledger's relations: a small model copies such a list instead of reading the question."""
    instruction = "Write the thing that the question starts from, then each relation to follow from it. Do not answer."
    return Prompt(
        conversation(instruction, _PLANS, one_line(question, 2000)),
        max_tokens=64,
        stop=("\n",),
        regex=r"[^>\n]+( > [^>\n]+)+",
    )


def parse_plan(text: str) -> Proposal | None:
    start, *relations = (part.strip(' .`*"') for part in re.split(r"-?>|→", first_line(text)))
    if not start or not 1 <= len(relations) <= MOST_HOPS or not all(relations):
        return None
    return Proposal(start, tuple(relations))


_RECALLS = (
    ("Dracula", "author", "Bram Stoker"),
    ("Marie Curie", "place of birth", "Warsaw"),
    ("Ikea", "founded by", "Ingvar Kamprad"),
    ("Tilda Marsh-Okoye", "dentist", UNKNOWN),
    ("Frida Kahlo", "nationality", "Mexico"),
)


def recall(entity: str, step: Step, when: str | None, examples: Sequence[DemoHop], among: Sequence[str] = ()) -> Prompt:
    """`examples` are true hops of the same relation. They show how to ask for it and how its values are written."""
    asked = question_for(entity, step.relation, step.inverse)
    shown = [(question_for(subject, relation, False), value) for subject, relation, value in _RECALLS]
    if examples and not step.inverse:
        shown = [(one_line(hop.question or ""), one_line(hop.object)) for hop in examples]
        asked = (examples[0].question or "").replace(examples[0].subject, entity)
    if among:
        asked = f"{asked} {' or '.join(among)}?"
    instruction = f"Answer with a name only. If you have never heard of it, answer {UNKNOWN}."
    return Prompt(conversation(instruction, shown, _dated(asked, when)), max_tokens=24, stop=("\n",))


_BLANKS = (
    ("Hamlet", "author", "William Shakespeare"),
    ("Ombrix Labs", "owner", UNKNOWN),
    ("Kenya", "capital", "Nairobi"),
    ("Sony Brook Tailors", "founder", UNKNOWN),
    ("Nokia", "headquarters", "Espoo"),
)
_BLANK = "___"


def fill_the_blank(entity: str, step: Step, when: str | None) -> Prompt:
    examples = [(sentence(subject, relation, _BLANK), value) for subject, relation, value in _BLANKS]
    asked = sentence(_BLANK, step.relation, entity) if step.inverse else sentence(entity, step.relation, _BLANK)
    instruction = f"Fill in the blank. Write {UNKNOWN} if the subject is not well known."
    return Prompt(conversation(instruction, examples, _dated(asked, when)), max_tokens=24, stop=("\n",))


_ROWS = (
    ("Guernica", "painter", "Pablo Picasso"),
    ("Pelé", "nationality", "Brazil"),
    ("Danube", "mouth", "Black Sea"),
)


def complete_the_row(entity: str, step: Step, when: str | None) -> Prompt:
    examples = [(f"{subject}; {relation}; ?", value) for subject, relation, value in _ROWS]
    asked = f"?; {spoken(step.relation)}; {entity}" if step.inverse else f"{entity}; {spoken(step.relation)}; ?"
    instruction = "Complete the row of an encyclopedia's table with a name."
    return Prompt(conversation(instruction, examples, _dated(asked, when)), max_tokens=24, stop=("\n",))


def _dated(request: str, when: str | None) -> str:
    return one_line(f"As of {when}: {request}" if when else request, 1000)


_NAMES = (
    ("Marie Curie", True),
    ("Tilda Marsh-Okoye", False),
    ("Kettering Vale Tools", False),
    ("Ikea", True),
    ("Sony Brook Tailors", False),
    ("Dracula", True),
    ("Lacrosse", True),
    ("Ombrix Labs", False),
)


def is_real(name: str) -> Prompt:
    verdicts = ("made up", "real")
    examples = [(shown, verdicts[real]) for shown, real in _NAMES]
    instruction = "Say whether each name is real and well known, or made up."
    return verdict(conversation(instruction, examples, one_line(name)), verdicts)


def parse_real(text: str) -> bool:
    return text.lower().startswith("real")


_NO_IDEA = re.compile(
    r"(?i)^((unknown|none|n/?a)(?=[.,;:(]|$| \(| (?-i:[a-z])).*"
    r"|not (known|available|applicable|specified|given|stated)|no (one|information|answer)"
    r"|i (do not|don't|cannot|can't|am|have)|i'm|sorry|as an ai|there (is|are) no"
    r"|.* (is|are) (unknown|not known))(?!\w)"
)


def parse_name(text: str) -> str | None:
    """`UNKNOWN` if the model says that it does not know."""
    name = first_line(text).strip('*`"“” ')
    if _NO_IDEA.match(name):
        return UNKNOWN
    if name.endswith(".") and not re.search(r"(\b\w|\b(Inc|Ltd|Co|Corp|Jr|Sr))\.$", name):
        name = name[:-1]
    return name if any(c.isalnum() for c in name) and len(name.split()) <= 12 else None


_NAME_PAIRS = (
    ("Holland", "Netherlands", True),
    ("Gambia", "Zambia", False),
    ("Siemens", "Siemens AG", True),
    ("Serena Williams", "Venus Williams", False),
    ("York", "New York", False),
    ("Mozart", "Wolfgang Amadeus Mozart", True),
    ("Lisbn", "Lisbon", True),
    ("table tennis", "tennis", False),
    ("WHO", "World Health Organization", True),
    ("Delta Dental", "Delta Air Lines", False),
)


def same_entity(name: str, other: str, doubting: bool) -> Prompt:
    """Small models lean to "yes" in the first wording and to "different" in the second."""
    instruction, request, verdicts = (
        (
            "Say whether the two names refer to the same thing. Reply same or different.",
            "{} / {}",
            ("different", "same"),
        )
        if doubting
        else ("Do the two names mean the same thing? Reply Yes or No.", "Is {} another name for {}?", ("No", "Yes"))
    )
    examples = [(request.format(left, right), verdicts[same]) for left, right, same in _NAME_PAIRS]
    return verdict(conversation(instruction, examples, request.format(one_line(name), one_line(other))), verdicts)


_RELATION_PAIRS = (
    ("teacher", "taught by", True),
    ("aunt", "uncle", False),
    ("home town", "comes from", True),
    ("start date", "end date", False),
    ("cost", "charge", True),
    ("editor", "owner", False),
    ("boss", "reports to", True),
    ("height", "weight", False),
    ("fax", "address", False),
)


def same_relation(relation: str, other: str) -> Prompt:
    verdicts = ("different", "same")
    examples = [(f"{left} / {right}", verdicts[same]) for left, right, same in _RELATION_PAIRS]
    asked = f"{one_line(spoken(relation))} / {one_line(spoken(other))}"
    instruction = "Say whether the two terms mean the same. Reply same or different."
    return verdict(conversation(instruction, examples, asked), verdicts)


_FIELD_CHOICES = (
    ("Who instructs Tim Cole?", "teacher, locker, guardian", "teacher"),
    ("Who sponsors the Daily Echo?", "editor, owner", "none"),
    ("Who is the uncle of Ada Lim?", "height, aunt", "none"),
    ("How far can Sky One go?", "pilot, range, fare", "range"),
    ("Who is the waiter of Cafe Rex?", "chef, opening hours", "none"),
    ("Who looks after Bongo?", "keeper, diet, enclosure", "keeper"),
    ("When does the Oak Fair end?", "start date, venue", "none"),
)


def which_relation(question: str, relations: Sequence[str]) -> Prompt:
    request = "Question: {}\nFields: {}"
    examples = [(request.format(asked, fields), choice) for asked, fields, choice in _FIELD_CHOICES]
    asked = request.format(one_line(question, 1000), ", ".join(one_line(spoken(name), 80) for name in relations))
    instruction = "Say which field holds the answer to the question. If no field does, say none."
    return Prompt(conversation(instruction, examples, asked), max_tokens=32, stop=("\n",))


_FACT_CHECKS = (
    ("Who instructs Tarvo?", "The teacher of Tarvo is Ann Lee.", True),
    ("Who sponsors Tarvo?", "The editor of Tarvo is Bo Ek.", False),
    ("Who is the uncle of Tarvo?", "The aunt of Tarvo is Ada Lim.", False),
    ("The old cargo plane Tarvo can go how far?", "The range of Tarvo is 900 km.", True),
    ("When does Tarvo end?", "The start date of Tarvo is 3 May.", False),
    ("Which zoo worker looked after Tarvo?", "The keeper of Tarvo is Jo Ray.", True),
    ("Where did Tarvo marry?", "The home town of Tarvo is Lund.", False),
    ("What does Tarvo feed on?", "The diet of Tarvo is krill.", True),
)


def answers_it(question: str, fact: str) -> Prompt:
    request = "Question: {}\nFact: {}\nDoes the fact answer the question?"
    examples = [(request.format(asked, shown), "Yes" if does else "No") for asked, shown, does in _FACT_CHECKS]
    instruction = "Say whether the fact gives what the question asks for. Reply Yes or No."
    return verdict(conversation(instruction, examples, request.format(one_line(question, 1000), one_line(fact))))


def verdict(messages: Sequence[Message], choices: Sequence[str] = ("No", "Yes")) -> Prompt:
    return Prompt(messages, max_tokens=8, stop=("\n", ",", "."), regex="|".join(choices))


def parse_verdict(text: str) -> bool | None:
    word = re.match(r"\W*(yes|same|no|different)\b", text, re.IGNORECASE)
    return word[1].lower() in ("yes", "same") if word else None
