"""A watch wakes for a new name or relation that its question could mean, and for no other."""

import pytest

from ripplewire.answering.outcome import Outcome
from ripplewire_producers.replies import Answer
from support import watching
from support.watching import Clock, Desk, walk_chain


@pytest.fixture
def desk(shared_ledger, namespace, monkeypatch):
    """Its questions are unknown, but for those in `desk.plans`, which are read as that chain."""

    def answer(snapshot, request):
        if plan := desk.plans.get(request.question):
            return walk_chain(snapshot, request.model_copy(update={"question": plan}))
        return Outcome(Answer(status="unknown"), [])

    monkeypatch.setattr(watching, "walk_chain", answer)
    desk = Desk(shared_ledger, Clock(monkeypatch), namespace)
    desk.plans = {}
    desk.record("Acme", "CEO", "Ann")
    yield desk
    for watch in desk.watches.newest(namespace, 100):
        desk.watches.delete(watch.id)


def woken_by(desk, *event, **fields):
    desk.asked.clear()
    desk.record(*event, **fields)
    desk.settle()
    return desk.asked


def test_an_unknown_name_wakes_for_each_form_that_it_can_be_linked_to(desk):
    names = {
        "Who runs Calder?": "Calder Foods, Inc.",
        "who runs tarn?": "Tarn Logistics",
        "Who runs Bolt Ltd?": "Bolt",
        "Who runs Senator Pia Holm's office?": "Pia R. Holm",
        "Where was Okafor born?": "Ngozi Okafor",
        "Who runs NRB?": "Northern Rail Board",
        "Who runs Larkspru Cycles?": "Larkspur Cycles",
        "Who runs Zurich Re?": "Zürich Re",
        "Who is based in Texas?": "Houston, Texas",
    }
    for question in names:
        desk.watch(question)
    assert woken_by(desk, "Hooli", "CEO", "Cy") == []
    for question, name in names.items():
        assert woken_by(desk, name, "CEO", "Cy") == [question]
        assert woken_by(desk, "Hooli", "CEO", name) == []


def test_a_short_name_that_was_linked_wakes_when_a_rival_comes_or_goes(desk):
    question = "Who is the CEO of Calder?"
    desk.record("Calder Foods, Inc.", "CEO", "Bo")
    desk.plans = {question: "Calder Foods, Inc. > CEO", "Who is the CEO of Acme?": "Acme > CEO"}
    for asked in desk.plans:
        desk.watch(asked)
    assert woken_by(desk, "Acme Steel", "CEO", "Cy") == []
    assert woken_by(desk, "Calder Mining", "CEO", "Cy", id="rival") == [question]
    assert woken_by(desk, op="retract", target={"id": "rival"}) == [question]
    assert woken_by(desk, "Calder", "sector", "Art") == [question]


def test_a_question_that_was_not_understood_wakes_for_a_new_relation(desk):
    desk.watch("How many companies have an auditor?")
    assert woken_by(desk, "Hooli", "auditor", "Ernst") == ["How many companies have an auditor?"]
    assert woken_by(desk, "Initech", "CEO", "Cy") == []
