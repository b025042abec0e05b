"""Sentences through the real service: Celery, a scripted model, review, and the ledger."""

import pytest

from ripplewire_producers import InvalidInput
from support.judges import believing
from support.waiting import eventually

NEWS = "Bo Lind succeeds Ana Núñez as chief executive of Acme on 1 March."
ARRIVES = ("Bo Lind is the new CEO of Acme.", "Bo Lind becomes the CEO of Acme on 1 March.")
WORDS = {"strict": True, "options": {"planner": "words"}}
FROM_SCRATCH = believing("Bo Lind is the CEO of Acme.", facts="Acme | CEO | Bo Lind")


def test_a_sentence_changes_the_ledger_only_once_its_proposal_is_approved(service, namespace, model_server):
    def holders():
        return service.client.facts("Acme", "CEO", namespace=namespace).facts

    old = {"subject": "Acme", "relation": "CEO", "object": "Ana Núñez", "valid_from": "2019", "namespace": namespace}
    service.client.publish([old, old | {"relation": "city", "object": "Oslo"}], wait=True)
    watches = [
        service.client.request("POST", "/v1/watches", json={"question": question, "namespace": namespace, **WORDS})
        for question in ("Who is the CEO of Acme?", "What is the city of Acme?")
    ]
    assert [watch["answer"] for watch in watches] == ["Ana Núñez", "Oslo"]
    model_server.reply = believing(*ARRIVES)
    origin = ["--time", "12 Feb 2025", "--source", "wire", "--link", "https://example.org/7", "-n", namespace]
    shown = service.run("publish-text", NEWS, "--wait", *origin).stdout
    assert "pending set Acme > CEO > Bo Lind from 2025-03-01  confidence 0.98" in shown
    assert 'would supersede "Ana Núñez"' in shown
    assert 'would make the new entity "Bo Lind"' in shown
    assert 'would change the watched answer to "Who is the CEO of Acme?", now Ana Núñez' in shown
    assert "city" not in shown
    assert holders()[0].object == "Ana Núñez"

    (proposal,) = service.json("review", "-n", namespace)["proposals"]
    service.run("review", "correct", proposal["id"], "--from", "2 March 2025", "-n", namespace)
    (fact,) = holders()
    assert (fact.object, fact.valid_from, fact.source) == ("Bo Lind", "2025-03-02", "wire")
    assert (fact.text, fact.url) == (NEWS, "https://example.org/7")
    assert "already approved" in service.run("review", "reject", proposal["id"], "-n", namespace, status=1).stderr


def test_a_report_outlasts_a_model_that_is_down(service, namespace, model_server):
    def report():
        return service.client.get(f"/v1/reports/{sent['id']}", namespace=namespace)

    model_server.reply = lambda body: 503
    sent = service.client.request("POST", "/v1/reports", json={"text": NEWS, "namespace": namespace})
    assert "503" in eventually(lambda: report()["reason"])
    model_server.reply = FROM_SCRATCH
    (proposal,) = eventually(lambda: report()["proposals"])
    rejected = service.client.request("POST", f"/v1/proposals/{proposal['id']}/reject", params={"namespace": namespace})
    assert rejected["status"] == "rejected"
    assert service.client.facts("Acme", namespace=namespace).state == "unknown"


def test_an_empty_reply_fails_the_report_which_can_be_dismissed_and_retried(service, namespace, model_server):
    model_server.reply = lambda body: ""
    failed = service.json("publish-text", NEWS, "--wait", "-n", namespace, status=1)
    assert (failed["status"], failed["reason"]) == ("failed", "the model's reply was empty")
    assert "dismissed" in service.run("review", "reports", "--dismiss", failed["id"], "-n", namespace).stdout
    model_server.reply = FROM_SCRATCH
    service.client.request("POST", f"/v1/reports/{failed['id']}/retry", params={"namespace": namespace})
    (proposal,) = eventually(lambda: service.client.get("/v1/proposals", namespace=namespace)["proposals"])
    left = service.run("review", "approve", "--min-confidence", "0.5", "-n", namespace).stderr
    assert "no such relation yet" in left
    assert "approved set Acme > CEO" in service.run("review", "approve", proposal["id"], "-n", namespace).stdout


def test_a_rate_limit_repeats_only_the_call_that_hit_it(service, namespace, model_server):
    asked = []

    def reply(body):
        turn = body["messages"][-1]["content"]
        if "Globex" not in turn:
            return FROM_SCRATCH(body)
        asked.append(turn.partition(":")[0])
        if asked == ["Text", "Report"]:
            return 429
        return believing("Cy Roe is the CEO of Globex.", facts="Globex | CEO | Cy Roe")(body)

    model_server.reply = reply
    request = {"text": "Cy Roe runs Globex.", "namespace": namespace}
    report = service.client.request("POST", "/v1/reports", params={"wait": True}, json=request)
    assert [proposal["object"] for proposal in report["proposals"]] == ["Cy Roe"]
    assert asked == ["Text", "Report", "Report"]


def test_a_ready_made_edit_waits_for_a_reviewer_and_says_what_is_new(service, namespace):
    def offer(**fields):
        body = {"subject": "Acme Foods", "relation": "CEO", "object": "Bo Lind", "text": "A filing says so.", "id": "1"}
        return service.client.request("POST", "/v1/proposals", json=body | fields, params={"namespace": namespace})

    old = {"subject": "Acme Foods, Inc.", "relation": "CEO", "object": "Ana Núñez", "namespace": namespace}
    service.client.publish([old | {"valid_from": "2019"}], wait=True)
    first = offer()
    assert (first["status"], first["confidence"], first["supersedes"]) == ("pending", None, [])
    assert first["new_names"][0] == {"field": "subject", "name": "Acme Foods", "near": ["Acme Foods, Inc."]}
    assert offer() == first
    assert service.client.approve_many(min_confidence=0, namespace=namespace).proposals == []

    second = offer(subject="Acme Foods, Inc.", valid_from="1 March 2025")
    assert (second["valid_from"], second["supersedes"][0]["object"]) == ("2025-03-01", "Ana Núñez")
    assert service.client.proposal(first["id"], namespace=namespace).status == "withdrawn"
    for bad in ({"object": " "}, {"valid_from": "soon"}, {"text": ""}):
        with pytest.raises(InvalidInput, match=next(iter(bad))):
            offer(**bad)
