"""A scripted model that writes the queries that it is given."""

import re

from ripplewire.answering.planning.briefing import INSTRUCTION

# The right reply to each question of the exam, by words that only that question has. A semicolon is a line break.
EXAM_REPLIES = {
    "patrons of": "Ardley Zoo | chief vet | Kofi Mensah | ever; Ardley Zoo | patron | ?x | while line 1; give ?x",
    "Bruno born": 'Bruno | "place of birth" | ?x; give ?x',
    "fewest visitors": "?x | accredited_by | Fauna Trust; ?x | yearly_visitors | ?n; give ?x with lowest ?n",
    "How many animals": "?x | kept_at | ?z; ?z | site | ?p; where ?p in Westmark; give count of ?x",
    "mentored Omar": "Omar Haddad | mentor | ?x; give ?x",
    "came after": "Ardley Zoo | chief vet | ?v | after Hanne Roos; ?v | qualified at | ?x; give ?x",
    "On what day": "Brenn Wildlife Park | accredited_by | Fauna Trust | ever; give end of line 1",
    "not bears": "?x | kept_at | Ardley Zoo; ?x | species | bear | absent; give ?x",
    "top vet": "Ardley Zoo | chief vet | ?x | in 2015; give ?x",
    "more ground": "?x | hectares | ?n; where ?x one of Ardley Zoo | Brenn Wildlife Park; give ?x with highest ?n",
    "treasurer": 'Cavell Aquarium | "treasurer" | ?x; give ?x',
    "took on": "?x | chief vet | ?v | began in 2021; give ?x",
    "still accredited": "Brenn Wildlife Park | accredited_by | Fauna Trust; give yes or no",
    "who else": "Lucia Ferrer | qualified at | ?c; ?x | qualified at | ?c; where ?x != Lucia Ferrer; give ?x",
    "the younger": "?x | species | giraffe; ?x | birthday | ?d; give ?x with highest ?d",
    "for Tamu": "Tamu | kept_at | ?z; ?z | chief vet | ?x; give ?x",
    "Has Bruno": "Bruno | kept_at | Brenn Wildlife Park | ever; give yes or no",
    "What draws": "?x | yearly_visitors | ?n; where ?n > 200,000; give ?x",
    "chief vets between": "Ardley Zoo | chief vet | ?x | from 2005 to 2015; give ?x",
    "the reason": "cannot",
    "his wing": "?x | mentor | Kofi Mensah; give ?x",
    "Which otter": "?x | species | otter; ?x | kept_at | Cavell Aquarium; give ?x",
    "original patron": "Ardley Zoo | patron | ?x | first; give ?x",
    "the longest": "Ardley Zoo | chief vet | ?x | ever; give ?x with longest line 1",
}


def question_in(messages):
    """The question whose query is asked for, or None for any other prompt."""
    if messages[0]["content"] != INSTRUCTION:
        return None
    return re.findall(r"^Question: (.*)", "\n".join(message["content"] for message in messages), re.MULTILINE)[-1]


def writing(replies, otherwise="unknown"):
    """For `ModelServer.reply`."""

    def reply(body):
        question = question_in(body["messages"]) or ""
        found = next((lines for words, lines in replies.items() if words in question), otherwise)
        return found.replace("; ", "\n") if isinstance(found, str) else found

    return reply
