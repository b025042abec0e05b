"""What must hold after every fault. Expected values are worked out here from the ledger's rows, not by the product."""

import json
from collections import defaultdict
from functools import partial
from itertools import pairwise

from faults.cluster import COLLECTION, MODEL_REPLY
from faults.form import eventually
from faults.load import PEOPLE, question_about
from ripplewire.index.validity import FOREVER
from ripplewire_producers.stream import STREAM


def unrecorded(cluster, load, ids):
    return set(ids) - {row.event_id for row in _events(cluster, load)}


def unfinished(cluster, load, ids):
    return set(ids) - {row.id for row in _questions(cluster, load) if row.status not in ("queued", "running")}


def unread(cluster, ids):
    return set(ids) & {row.id for row in cluster.sql("SELECT id FROM reports WHERE status IN ('queued', 'running')")}


def has_seen(cluster, load, event_id):
    """Whether the standing watch has been answered since that event was recorded."""
    query = (
        "SELECT 1 FROM watches JOIN events USING (namespace) "
        "WHERE watches.id = %s AND event_id = %s AND watches.position >= events.position"
    )
    return bool(cluster.sql(query, load.standing_watch, event_id))


def crashes(cluster, load):
    """By id, for each question, report and watch that has any counted against it."""
    query = "SELECT id, crashes FROM {} WHERE namespace = %s AND crashes > 0"
    tables = ("questions", "reports", "watches")
    return {row.id: row.crashes for table in tables for row in cluster.sql(query.format(table), load.namespace)}


def head(cluster):
    return cluster.sql("SELECT coalesce(max(position), 0) FROM events")[0][0]


def index_position(cluster):
    return (cluster.status() or {}).get("index_position") or 0


def check_all(cluster, load):
    load.stop()
    every_accepted_event_is_recorded_once(cluster, load)
    every_question_is_answered_from_one_position(cluster, load)
    every_report_is_read(cluster, load)
    every_watch_is_current_and_missed_no_change(cluster, load)
    the_index_matches_the_ledger(cluster, load)


def every_accepted_event_is_recorded_once(cluster, load):
    eventually(lambda: cluster.redis.xlen(STREAM) == 0)
    recorded = sorted((row.event_id, row.subject, row.relation, row.object) for row in _events(cluster, load))
    assert recorded == sorted((e["id"], e["subject"], e["relation"], e["object"]) for e in load.events.values())
    assert cluster.sql("SELECT count(*) FROM events")[0][0] == head(cluster), "positions have a gap"
    assert cluster.client.get("/v1/status", namespace=load.namespace)["events"] == len(recorded)
    assert cluster.client.get("/v1/refusals", namespace=load.namespace)["refusals"] == []


def every_question_is_answered_from_one_position(cluster, load):
    eventually(lambda: not unfinished(cluster, load, load.questions))
    questions, timelines = _questions(cluster, load), _timelines(_events(cluster, load))
    assert {row.id for row in questions} == load.questions.keys()
    people = {question_about(person): person for person in PEOPLE}
    for row in questions:
        assert row.status == "answered", row
        request, answer = load.questions[row.id], json.loads(row.answer)
        if request.get("strategy") == "ike":
            assert answer["answer"] == MODEL_REPLY
        elif person := people.get(request["question"]):
            job = _current(timelines[person, "employer"], answer["position"])
            seat = _current(timelines[job.object, "city"], answer["position"])
            assert [hop["event_id"] for hop in answer["hops"]] == [job.event_id, seat.event_id]
            assert answer["answer"] == seat.object


def every_report_is_read(cluster, load):
    eventually(lambda: not unread(cluster, load.reports))
    reports = cluster.sql("SELECT id, status FROM reports WHERE namespace = %s", load.namespace)
    assert dict(reports) == dict.fromkeys(load.reports, "done")


def every_watch_is_current_and_missed_no_change(cluster, load):
    timelines, position = _timelines(_events(cluster, load)), head(cluster)

    def city_at(position):
        job = _current(timelines[PEOPLE[0], "employer"], position)
        return _current(timelines[job.object, "city"], position).object

    def current_watch(watch_id):
        watch = cluster.client.get(f"/v1/watches/{watch_id}")
        return watch["status"] not in ("queued", "running") and not watch["stale"] and watch

    for watch_id in load.watches:
        watch = eventually(partial(current_watch, watch_id))
        expected = city_at(position) if watch_id == load.standing_watch else MODEL_REPLY
        assert (watch["status"], watch["answer"]) == ("answered", expected), watch
    rows = cluster.sql("SELECT change FROM watch_changes WHERE watch_id = %s ORDER BY number", load.standing_watch)
    told = "Lyon"  # Each change starts from what the last one said, so none was lost or recorded twice.
    for change in (json.loads(row.change) for row in rows):
        assert (change["old"], change["new"]) == (told, city_at(change["position"]))
        told = change["new"]
    assert told == city_at(position)


def the_index_matches_the_ledger(cluster, load):
    eventually(lambda: index_position(cluster) == head(cluster))
    events = _events(cluster, load)
    periods = {
        version.position: (version.valid_from, successor.valid_from if successor else FOREVER)
        for timeline in _timelines(events).values()
        for version, successor in pairwise([*timeline, None])
    }
    points = [p for p in cluster.qdrant.payloads(COLLECTION).values() if p.get("namespace") == load.namespace]
    assert {p["position"]: (p["start"], p["until"]) for p in points if p["kind"] == "version"} == periods
    names = {name for event in events for name in (event.subject, event.object)}
    assert {p["name"] for p in points if p["kind"] == "name"} == names


def _events(cluster, load):
    return cluster.sql("SELECT * FROM events WHERE namespace = %s", load.namespace)


def _questions(cluster, load):
    return cluster.sql("SELECT * FROM questions WHERE namespace = %s", load.namespace)


def _timelines(events):
    timelines = defaultdict(list)
    for event in sorted(events, key=lambda event: (event.valid_from, event.time, event.source, event.event_id)):
        timelines[event.subject, event.relation].append(event)
    return timelines


def _current(timeline, position):
    return [event for event in timeline if event.position <= position][-1]
