"""Each scenario breaks one thing under load. `scenario.recovers()` then checks every promise in promises.py."""

import os
import signal
import subprocess
from contextlib import ExitStack

import psycopg
import pytest

from faults import promises
from faults.cluster import COLLECTION, MODEL_REPLY
from faults.form import FORM, eventually
from faults.scenario import Gate
from ripplewire.work.broker import task_name
from ripplewire.work.quarantine import MOST_CRASHES, SUSPECT
from ripplewire.workers.roles import ROLES
from ripplewire_producers.stream import STREAM

long_form_only = pytest.mark.skipif(not FORM.is_long, reason="runs with FAULTS=long")


def test_an_edit_between_two_hops_changes_neither(scenario, cluster, load):
    facts = [("Misery", "author", "Stephen King"), ("Tabitha Spruce", "birthplace", "Old Town")]
    before = [load.publish(*fact) for fact in facts]
    eventually(lambda: not promises.unrecorded(cluster, load, before))
    question = "What is the birthplace of the spouse of the author of Misery?"
    waiting = []

    # The ledger lacks the middle hop, so the model is asked for it after the first is read and before the last.
    with Gate() as gate:

        def reply(body):
            if "Stephen King" not in body["messages"][-1]["content"]:
                return MODEL_REPLY
            waiting.append(body)
            return gate.hold() or "Tabitha Spruce"

        cluster.model.reply = reply
        asked = load.ask(question, options={"planner": "words"})
        eventually(lambda: waiting)
        edit = load.publish("Tabitha Spruce", "birthplace", "Bangor")
        eventually(lambda: not promises.unrecorded(cluster, load, [edit]))

    answer = cluster.client.answer(asked, wait=True)
    edited_at = cluster.client.get("/v1/event", id=edit, namespace=load.namespace)["position"]
    assert answer.position < edited_at
    assert (answer.answer, [hop.event_id for hop in answer.hops]) == ("Old Town", [before[0], None, before[1]])
    again = cluster.client.answer(load.ask(question, options={"planner": "words"}), wait=True)
    assert (again.answer, again.hops[-1].event_id) == ("Bangor", edit)
    promises.check_all(cluster, load)


# Those that rebuild the index come early, while the ledger is small.
@long_form_only
def test_a_lost_collection_is_rebuilt_from_the_ledger(scenario, cluster, load):
    eventually(lambda: promises.index_position(cluster))
    cluster.qdrant.lose(COLLECTION)
    scenario.ingest_goes_on()  # No report from before the loss can then pass for the rebuilt index.
    eventually(lambda: cluster.qdrant.payloads(COLLECTION))
    promises.check_all(cluster, load)


@long_form_only
def test_an_event_that_kills_the_index_worker_is_parked_shown_and_can_be_retried(scenario, cluster, load):
    with cluster.trap("die-indexing", "Hemlock"):
        poison = load.publish("Hemlock", "state", "deadly")
        (parked,) = eventually(lambda: cluster.status()["index_parked"])
        eventually(lambda: promises.index_position(cluster) > parked)
    assert parked == cluster.client.get("/v1/event", id=poison, namespace=load.namespace)["position"]
    assert cluster.client.facts("Hemlock", namespace=load.namespace).state == "held"
    assert 3 <= scenario.deaths["index"] <= 5

    cluster.client.request("POST", "/v1/reindex")
    assert cluster.status()["index_parked"] == []
    scenario.recovers()


def test_a_backup_taken_under_load_restores_and_the_index_follows(scenario, cluster, load, tmp_path):
    """The commands are those of docs/operations.md."""

    def postgres(program, *arguments):
        subprocess.run([cluster.postgres.programs / program, *arguments], check=True)

    def ledger():
        return cluster.sql("SELECT * FROM events ORDER BY position")

    answered = cluster.client.answer(load.ask_the_ledger(), wait=True)
    before = ledger()
    postgres("pg_dump", "--format=custom", "--file", tmp_path / "backup", cluster.database_url)
    lost = cluster.client.publish(
        {"namespace": "lost", "subject": "Atlantis", "relation": "is", "object": "dry"}, wait=True
    )
    eventually(lambda: promises.index_position(cluster) >= lost[0].position)
    load.stop()

    with cluster.killed("api", *ROLES):
        server, _, name = cluster.database_url.rpartition("/")
        postgres("dropdb", "--force", "--maintenance-db", f"{server}/postgres", name)
        postgres("createdb", "--maintenance-db", f"{server}/postgres", name)
        postgres(
            "pg_restore", "--single-transaction", "--no-owner", "--dbname", cluster.database_url, tmp_path / "backup"
        )
        assert ledger()[: len(before)] == before
    cluster.wait_until_healthy()
    assert cluster.client.answer(answered.id) == answered
    assert cluster.client.facts("Atlantis", namespace="lost").state == "unknown"

    # Sources send again what the backup may lack. What it has is a duplicate.
    receipts = cluster.client.publish(load.events.values(), wait=True)
    assert {receipt.status for receipt in receipts} <= {"duplicate", "recorded"}
    promises.every_accepted_event_is_recorded_once(cluster, load)
    promises.the_index_matches_the_ledger(cluster, load)
    assert not [point for point in cluster.qdrant.payloads(COLLECTION).values() if point.get("namespace") == "lost"]


def test_ingest_workers_killed_before_the_commit(scenario, cluster):
    with scenario.events_in_flight(), cluster.killed("ingest"):
        pass
    scenario.recovers()


def test_ingest_worker_killed_between_the_commit_and_the_acknowledgement(scenario, cluster, load):
    with cluster.trap("die-after-commit", "Trapdoor"):
        load.publish("Trapdoor", "state", "open")
        eventually(lambda: scenario.deaths["ingest"])
    scenario.recovers()


def test_index_workers_killed_in_a_write(scenario, cluster):
    with scenario.index_write_in_flight(), cluster.killed("index"):
        pass
    scenario.recovers()


@long_form_only
def test_index_workers_killed_in_a_search(scenario, cluster):
    with scenario.search_in_flight(), cluster.killed("index"):
        pass
    scenario.recovers()


def test_answer_extraction_and_watch_workers_killed_in_their_items(scenario, cluster):
    with scenario.items_in_flight() as (_, report, _), cluster.killed("answer", "extract", "watch"):
        pass
    scenario.recovers()
    assert cluster.sql("SELECT object FROM proposals WHERE report_id = %s", report) == [("Bo Lind",)]


def test_everything_killed_at_once(scenario, cluster):
    with ExitStack() as work:
        for held in (scenario.items_in_flight, scenario.index_write_in_flight, scenario.events_in_flight):
            work.enter_context(held())
        with cluster.killed("api", *ROLES):
            cluster.redis_server.stop()
            cluster.postgres.stop()
            work.close()
            cluster.mend()
    scenario.recovers()


@long_form_only
def test_ingest_worker_frozen_while_it_holds_the_ledger(scenario, cluster, load):
    """As when its machine vanishes: the connection stays open, and so does its transaction."""
    with cluster.trap("freeze-before-commit", "Glacier") as trap:
        load.publish("Glacier", "state", "frozen")
        eventually(lambda: not trap.exists())
    try:
        eventually(lambda: cluster.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
        scenario.recovers()
    finally:
        for pid in cluster.pids("ingest"):
            os.kill(pid, signal.SIGCONT)
    scenario.ingest_goes_on()
    promises.check_all(cluster, load)


def test_redis_killed_and_restarted(scenario, cluster, load):
    with scenario.events_in_flight():
        cluster.redis_server.stop()
    event = {"subject": "Lost", "relation": "is", "object": "refused", "namespace": load.namespace}
    assert cluster.client.http.post("/v1/events", json=event).status_code == 503
    assert cluster.client.facts("Oakmill", "city", namespace=load.namespace).state == "held"
    scenario.let_the_outage_last()
    cluster.redis_server.start()
    scenario.recovers()
    assert not scenario.deaths


def test_the_brokers_queues_lost(scenario, cluster, load):
    with cluster.killed("answer"):
        load.ask_the_model()
        load.stop()  # A later question's wake-up would hide the loss.
        assert cluster.redis.llen(task_name("answer"))
        cluster.redis.delete(*(key for key in cluster.redis.scan_iter() if key != STREAM.encode()))
    eventually(lambda: not promises.unfinished(cluster, load, load.questions))
    scenario.recovers()


def test_redis_emptied_once_the_backlog_is_recorded(scenario, cluster, load):
    load.stop()
    eventually(lambda: not cluster.redis.xlen(STREAM))
    cluster.redis.flushall()
    scenario.recovers()
    assert not scenario.deaths


def test_a_redis_out_of_memory_refuses_events_and_still_drains(scenario, cluster, load):
    with cluster.killed("ingest"):
        load.publish("Lighthouse", "keeper", "Ruth Abara")
        cluster.redis.config_set("maxmemory", 1)
    event = {"subject": "Lost", "relation": "is", "object": "refused", "namespace": load.namespace}
    assert cluster.client.http.post("/v1/events", json=event).status_code in (429, 503)
    eventually(lambda: not cluster.redis.xlen(STREAM))
    cluster.redis.config_set("maxmemory", 0)
    scenario.recovers()


def test_postgresql_stopped_refuses_no_event(scenario, cluster, load):
    with scenario.items_in_flight():
        with scenario.events_in_flight():
            cluster.postgres.stop()
        eventually(lambda: cluster.problem_of("database") and cluster.problem_of("ingest"))
        assert cluster.client.http.get("/healthz").status_code == 503
        load.publish("Lighthouse", "keeper", "Ruth Abara")
        accepted = len(load.events)
        eventually(lambda: len(load.events) > accepted + 2 * FORM.events_a_second)
        scenario.let_the_outage_last()
        cluster.postgres.start()
    scenario.recovers()
    assert not scenario.deaths
    assert not promises.crashes(cluster, load)


@long_form_only
def test_leases_that_cannot_be_renewed_are_no_crashes(scenario, cluster, load):
    """Reads go on, as when a long transaction holds SQLite."""
    with scenario.items_in_flight():
        with psycopg.connect(cluster.database_url) as connection:
            connection.execute("LOCK TABLE questions, reports, watches IN EXCLUSIVE MODE")
            scenario.let_the_outage_last(0.35)
        lapsed = "SELECT 1 FROM watches WHERE claim IS NOT NULL AND due_at < extract(epoch FROM now()) * 1e6"
        eventually(lambda: not cluster.sql(lapsed))
        assert not promises.crashes(cluster, load)  # Now, since a watch forgets its crashes once it is answered.
    scenario.recovers()
    assert not promises.crashes(cluster, load)


@long_form_only
def test_workers_told_to_stop_hand_their_items_back(scenario, cluster, load):
    with scenario.items_in_flight():
        pids = {pid for role in ("answer", "extract", "watch") for pid in cluster.pids(role)}
        for pid in pids:
            os.kill(pid, signal.SIGTERM)
        eventually(lambda: scenario.deaths.total() == len(pids))
    scenario.recovers()
    assert not promises.crashes(cluster, load)


@long_form_only
def test_workers_deaf_to_the_broker_still_answer_and_are_restarted(scenario, cluster, load):
    with cluster.trap("go-deaf", "answer"):
        eventually(lambda: cluster.redis.llen(task_name("answer")) > 2)
        assert cluster.client.answer(load.ask_the_ledger(), wait=True).status == "answered"
        assert not scenario.deaths
        eventually(lambda: scenario.deaths)
    scenario.recovers()
    assert not promises.crashes(cluster, load)


@pytest.mark.parametrize("fault", ["down", "hanging", pytest.param("failing", marks=long_form_only)])
def test_qdrant_away_holds_up_only_the_index(scenario, cluster, load, fault):
    with Gate() as gate:
        if fault == "down":
            cluster.qdrant.is_down = True
        elif fault == "hanging":
            cluster.qdrant.around = lambda route, serve: gate.hold() or (503, "gave up")
        else:
            cluster.qdrant.around = lambda route, serve: serve() and (500, "failed after doing the work")
        needs_the_index = load.ask_the_model()
        if fault == "hanging" and not FORM.is_long:
            eventually(gate.is_holding)  # Only the long form waits for the call to time out.
        else:
            eventually(lambda: "Qdrant" in (cluster.problem_of("index") or ""))
        scenario.let_the_outage_last(0.2)
        scenario.ingest_goes_on()
        assert cluster.client.answer(load.ask_the_ledger(), wait=True).status == "answered"
        assert not cluster.client.answer(needs_the_index).finished
        cluster.qdrant.reset()
    scenario.recovers()
    assert not scenario.deaths


@pytest.mark.parametrize("fault", ["down", "hanging", pytest.param("failing", marks=long_form_only)])
def test_the_model_away_holds_up_only_the_questions_that_need_it(scenario, cluster, load, fault):
    with Gate() as gate:
        if fault == "down":
            cluster.model.is_down = True
        else:
            cluster.model.reply = (lambda body: gate.hold() or 503) if fault == "hanging" else (lambda body: 500)
        needs_the_model = load.ask_the_model()
        load.report()
        load.watch_the_model()
        if fault == "hanging" and not FORM.is_long:
            eventually(gate.is_holding)
        else:
            eventually(lambda: "model server" in (cluster.client.answer(needs_the_model).reason or ""))
        scenario.let_the_outage_last(0.2)
        scenario.ingest_goes_on()
        assert cluster.client.answer(load.ask_the_ledger(), wait=True).status == "answered"
        assert not cluster.client.answer(needs_the_model).finished
        cluster.model.reset()
    scenario.recovers()
    assert not scenario.deaths
    assert not promises.crashes(cluster, load)


def test_an_event_that_kills_its_worker_is_parked_shown_and_can_be_retried(scenario, cluster, load):
    def refusals():
        return cluster.client.get("/v1/refusals", namespace=load.namespace)["refusals"]

    with cluster.trap("die-before-commit", "Nightshade"):
        poison = load.publish("Nightshade", "state", "deadly")
        (parked,) = eventually(refusals)
        scenario.ingest_goes_on()
    assert (parked["kind"], parked["id"]) == ("parked", poison)
    assert "crashed its worker" in parked["reason"]
    assert 3 <= scenario.deaths["ingest"] <= 5

    retry = f"/v1/refusals/{parked['number']}/retry"
    assert cluster.client.request("POST", retry, params={"namespace": load.namespace})["status"] == "recorded"
    scenario.recovers()


def test_a_question_that_kills_its_worker_is_parked_shown_and_can_be_retried(scenario, cluster, load):
    def failed():
        return cluster.client.get("/v1/questions", namespace=load.namespace, status="failed")["questions"]

    with cluster.trap("die-on-question", "Nightshade"):
        # The model is slow until the neighbours that share its process have been taken down with it.
        with scenario.items_in_flight():
            poison = load.ask("Who grows Nightshade?", strategy="ike")
            eventually(lambda: promises.crashes(cluster, load).get(poison, 0) >= SUSPECT)
        (parked,) = eventually(failed)
    assert parked["id"] == poison
    assert "crashed" in parked["reason"]
    assert scenario.deaths.total() == MOST_CRASHES

    assert cluster.client.request("POST", f"/v1/questions/{poison}/retry")["status"] != "failed"
    scenario.recovers()


@long_form_only
def test_a_report_that_kills_its_worker_is_parked_shown_and_can_be_retried(scenario, cluster, load):
    def failed():
        return cluster.client.get("/v1/reports", namespace=load.namespace, status="failed")["reports"]

    with cluster.trap("die-on-report", "Nightshade"):
        with scenario.items_in_flight():
            poison = load.report("Ines Duarte grows Nightshade.")
            eventually(lambda: scenario.deaths)
        (parked,) = eventually(failed)
    assert parked["id"] == poison
    assert "crashed" in parked["reason"]
    assert scenario.deaths.total() == MOST_CRASHES

    cluster.client.request("POST", f"/v1/reports/{poison}/retry", params={"namespace": load.namespace})
    scenario.recovers()


@long_form_only
def test_a_watch_that_kills_its_worker_is_parked_and_shown(scenario, cluster, load):
    with cluster.trap("die-on-watch", "Nightshade"):
        with scenario.items_in_flight():
            poison = load.watch("Who grows Nightshade?", strategy="ike")
            eventually(lambda: scenario.deaths)
        reason = eventually(lambda: cluster.client.get(f"/v1/watches/{poison}")["reason"])
    assert "crashed" in reason
    assert scenario.deaths.total() == MOST_CRASHES

    cluster.client.http.delete(f"/v1/watches/{poison}").raise_for_status()
    del load.watches[poison]
    scenario.recovers()
