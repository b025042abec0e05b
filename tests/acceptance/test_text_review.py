"""Sentences through the real service: Celery, a scripted model, review, and the ledger."""

from support.waiting import eventually

NEWS = "Bo Lind succeeds Ana Núñez as chief executive of Acme on 1 March."


def test_a_sentence_changes_the_ledger_only_once_its_proposal_is_approved(service, namespace, model_server):
    def holders():
        return service.client.facts("Acme", "CEO", namespace=namespace).facts

    old = {"subject": "Acme", "relation": "CEO", "object": "Ana Núñez", "valid_from": "2019", "namespace": namespace}
    service.client.publish(old, wait=True)
    model_server.reply = lambda body: "Acme | CEO | Bo Lind | from 1 March"
    origin = ["--time", "12 Feb 2025", "--source", "wire", "--link", "https://example.org/7", "-n", namespace]
    shown = service.run("publish-text", NEWS, "--wait", *origin).stdout
    assert "pending set Acme > CEO > Bo Lind from 2025-03-01" in shown
    assert 'would supersede "Ana Núñez"' in shown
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
    model_server.reply = lambda body: "Acme | CEO | Bo Lind"
    (proposal,) = eventually(lambda: report()["proposals"])
    rejected = service.client.request("POST", f"/v1/proposals/{proposal['id']}/reject", params={"namespace": namespace})
    assert rejected["status"] == "rejected"
    assert service.client.facts("Acme", namespace=namespace).state == "unknown"
