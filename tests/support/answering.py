"""A real ledger, encoder and index around a scripted model."""

import time

from ripplewire.answering.engine import Engine
from ripplewire.models.base import Reply
from ripplewire_producers.replies import QuestionRequest

# The first words of each prompt's instruction.
PURPOSES = {
    "Write the thing": "plan",
    "Answer with a name": "recall",
    "Fill in the blank": "recall again",
    "Complete the row": "recall a third way",
    "Say whether each name": "is real",
    "Do the two names": "same name",
    "Say whether the two names": "doubtful name",
    "Say whether the two terms": "same relation",
    "Say whether the fact": "judge",
    "Say which field": "which relation",
    "New facts are true": "reason",
    "Compare the reasoning with the fact": "check",
    "Reply with the short answer": "imagine",
    "Keep it brief": "imagine",
    "Break the question": "mello",
    "Invent a worked example": "generate",
}
KNOWS_NOTHING = {
    "which relation": "none",
    "judge": "No",
    "recall": "unknown",
    "same name": "No",
    "doubtful name": "different",
    "same relation": "different",
}


class ScriptedModel:
    """`script` maps a purpose to a reply, a list of replies in turn, or a function of the last message."""

    name = "scripted"

    def __init__(self):
        self.script = dict(KNOWS_NOTHING)
        self.calls = []
        self._recalled = "unknown"

    def complete(self, prompt, deadline):
        purpose = next(name for start, name in PURPOSES.items() if prompt.messages[0]["content"].startswith(start))
        self.calls.append((purpose, prompt))
        # Unless a test says otherwise, the model remembers the same in every wording.
        reply = self.script.get(purpose, self._recalled if purpose.startswith("recall ") else "I have no idea.")
        reply = reply.pop(0) if isinstance(reply, list) else reply
        reply = reply(prompt.messages[-1]["content"]) if callable(reply) else reply
        if purpose == "recall":
            self._recalled = reply
        return reply if isinstance(reply, Reply) else Reply(reply, False, 10, 2)

    def asked(self, purpose):
        return [prompt for name, prompt in self.calls if name == purpose]


class Desk:
    """One namespace to state facts in and ask questions of."""

    def __init__(self, ledger, namespace, model, engine: Engine):
        self.ledger, self.namespace, self.model, self.engine = ledger, namespace, model, engine

    def state(self, *facts, **fields):
        """Each fact is "subject | relation | object", with a leading + for `add`. Returns the last receipt."""
        events = []
        for fact in facts:
            parts = dict(zip(("subject", "relation", "object"), fact.lstrip("+").split(" | "), strict=False))
            op = "add" if fact[0] == "+" else "set" if "object" in parts else "end"
            events.append({"op": op, **parts, **fields})
        return self.record(*events)

    def record(self, *events):
        receipts = self.ledger.record([{"namespace": self.namespace, **event} for event in events])
        assert [receipt.reason for receipt in receipts if receipt.refused] == []
        return receipts[-1]

    def outcome(self, question, **how):
        request = QuestionRequest(question=question, namespace=self.namespace, **how)
        snapshot = self.ledger.snapshot(self.namespace, request.at, request.known_at, request.position)
        return self.engine.answer(snapshot, request, time.monotonic() + 600)

    def ask(self, question, **how):
        return self.outcome(question, **how).answer
