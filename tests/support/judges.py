"""Scripted stand-ins for the judge and the name tagger."""

import re

from ripplewire.models.tagging import Tag


class ScriptedJudge:
    """Believes the given statements, and no others."""

    def __init__(self, *believed, score=0.99):
        self.believed, self.score, self.claims = believed, score, []

    def weigh(self, claims, deadline):
        self.claims += claims
        return [self.score if claim.statement in self.believed else 0.0 for claim in claims]

    @property
    def statements(self):
        return [claim.statement for claim in self.claims]


class ListTagger:
    """Knows the names that it is given, as in `ListTagger(PER=["Bo Lind"])`."""

    def __init__(self, **names):
        self._labels = {name: label for label, own in names.items() for name in own}
        self._pattern = re.compile(rf"\b(?:{'|'.join(sorted(map(re.escape, self._labels), key=len, reverse=True))})\b")

    def tag(self, sentences):
        return [[Tag(*m.span(), self._labels[m[0]]) for m in self._pattern.finditer(text)] for text in sentences]


def believing(*statements, facts="none"):
    """A reply for `ModelServer`, where the language model is also the judge."""

    def reply(body):
        asked = body["messages"][-1]["content"]
        if asked.startswith("Report:"):
            return "yes" if asked.rpartition("Statement: ")[2] in statements else "no"
        return "lasting" if asked.startswith("Attribute:") else facts

    return reply
