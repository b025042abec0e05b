"""The rules of time, written as plainly as possible and sharing no code with the ledger. Dates are years, as text."""

import math
from functools import cache
from typing import NamedTuple

from hypothesis import strategies as st

NAMES = ["Acme", "ACME ", "Acme Corp", "Bo", "Cy"]
IDS = ["p1", "p2", "p3"]
RELATIONS = ["CEO", "boss", "site"]
YEARS = [str(year) for year in range(2000, 2006)]
SOURCES = ["wire", "desk"]
MOST_EVENTS = 16


def plain(text):
    return " ".join(text.lower().split())


@st.composite
def histories(draw):
    """Few names, ids and years, so that events collide in every way. Retractions may aim forwards or in circles."""
    sources = draw(st.lists(st.sampled_from(SOURCES), min_size=3, max_size=MOST_EVENTS))
    uses_ids = draw(st.booleans())

    def mention(side, names):
        fields = {side: draw(st.sampled_from(names))}
        if uses_ids and draw(st.integers(0, 2)) == 0:
            fields[f"{side}_id"] = draw(st.sampled_from(IDS))
        return fields

    events = []
    for number, source in enumerate(sources):
        op = draw(st.sampled_from(["set", "set", "set", "add", "add", "end", "retract", "retract", "alias"]))
        event = {"op": op, "source": source, "id": f"e{number}", "time": draw(st.sampled_from(YEARS[:3]))}
        if op == "retract":
            target = draw(st.integers(0, len(sources) - 1))
            event["target"] = {"source": sources[target], "id": f"e{target}"}
        elif op == "alias":
            kinds = [("subject", "object", NAMES), ("subject_id", "object_id", IDS), ("relation", "object", RELATIONS)]
            left, right, pool = draw(st.sampled_from(kinds))
            event |= {left: draw(st.sampled_from(pool)), right: draw(st.sampled_from(pool))}
        else:
            event |= mention("subject", NAMES[:3]) | {"relation": draw(st.sampled_from([RELATIONS[0], *RELATIONS]))}
            if op != "end" or draw(st.booleans()):
                event |= mention("object", NAMES[2:])
            if draw(st.integers(0, 3)):
                event["valid_from"] = draw(st.sampled_from(YEARS[:-1]))
            if op != "end" and draw(st.integers(0, 2)) == 0:
                event["valid_to"] = draw(st.sampled_from([year for year in YEARS if year > start(event)]))
        events.append(event)
    return events


@st.composite
def ruled_histories(draw):
    """Rules over a few entities that are both subjects and objects, with sources of up to three ranks."""
    names, sources = ["Acme", "Acme Corp", "Bo", "Cy"], [*SOURCES, "blog"]
    chance = draw(st.randoms(use_true_random=True))  # Hypothesis's own choices are too often all alike.
    uses_ids = chance.random() < 0.25

    def mention(side):
        with_id = {f"{side}_id": chance.choice(IDS)} if uses_ids and chance.random() < 0.2 else {}
        return {side: chance.choice(names)} | with_id

    def relation():
        return chance.choice([RELATIONS[0], RELATIONS[0], *RELATIONS[:2], *RELATIONS])

    def rule():
        return chance.choice(
            [
                {"relation": relation(), "values": chance.choice(["one", "many"])},
                *[{"relation": relation(), "inverse": relation()}] * 2,
                *[{"for_source": chance.choice(sources), "rank": chance.choice([-1, 0, 5, 10])}] * 3,
            ]
        )

    ops = ["rule"] * chance.randint(1, 5)
    ops += chance.choices(["set", "add", "end", "retract", "alias"], [9, 3, 3, 2, 1], k=chance.randint(4, MOST_EVENTS))
    chance.shuffle(ops)
    events = [
        {"op": op, "source": chance.choice(sources), "id": f"e{number}", "time": chance.choice(YEARS[:3])}
        for number, op in enumerate(ops)
    ]
    for event in events:
        if event["op"] == "rule":
            event |= rule()
        elif event["op"] == "retract":
            target = chance.choice(events)
            event["target"] = {"source": target["source"], "id": target["id"]}
        elif event["op"] == "alias":
            left, pool = chance.choice([("subject", names), ("relation", RELATIONS)])
            event |= {left: chance.choice(pool), "object": chance.choice(pool)}
        else:
            event |= mention("subject") | {"relation": relation(), "valid_from": chance.choice(YEARS[:-1])}
            if event["op"] != "end" or chance.random() < 0.5:
                event |= mention("object")
            if event["op"] != "end" and chance.random() < 0.2:
                event["valid_to"] = chance.choice([year for year in YEARS if year > start(event)])
    return events


def record(ledger, events, namespace):
    """Those that were recorded: an alias of two names that have different ids is not."""
    receipts = ledger.record(event | {"namespace": namespace} for event in events)
    assert all("have different ids" in receipt.reason for receipt in receipts if receipt.refused)
    return [event for event, receipt in zip(events, receipts, strict=True) if not receipt.refused]


class Side(NamedTuple):
    """An edit as one key has it. Under an inverse rule, an edit has two sides."""

    key: tuple
    value: frozenset | None
    op: str


def place(event):
    return start(event), event["op"] != "end" or "object" in event, event["time"], event["source"], event["id"]


def start(event):
    return event.get("valid_from", event["time"])


class NaiveLedger:
    """Replays the whole ledger, all keys together, for each question."""

    def __init__(self, events):
        self._events = events
        self.live = sorted((event for event in events if not self._is_retracted(event)), key=place)
        self._edits = {event["id"]: event for event in self.live if event["op"] in ("set", "add", "end")}
        self._rules = [event for event in self.live if event["op"] == "rule"]
        for name in ("entity", "sides", "facts", "stoppers", "_joined"):
            setattr(self, name, cache(getattr(self, name)))

    def key(self, name, entity_id, relation):
        entity = self.entity(name, entity_id)
        return entity and (entity, self._joined("relation", "object", relation))

    def read(self, name, entity_id, relation, year):
        """None if the name fits several ids. Otherwise the state, and the id of each event whose value holds."""
        if not (key := self.key(name, entity_id, relation)):
            return None
        held = self.held(key, year)
        return "held" if held else "vacant" if self.timeline(key, year) else "unknown", set(held.values())

    def timeline(self, key, year):
        """The events that apply to the key, each with its side."""
        applied = (event for i, event in self._edits.items() if start(event) <= year and not self.stoppers(i))
        return [(event, side) for event in applied for side in self.sides(event["id"]) if side.key == key]

    def held(self, key, year):
        return {value: event_id for (of, value), event_id in self.facts(year).items() if of == key}

    def facts(self, year, above=-math.inf):
        """By key and value, the id of the event that holds then, if only the sources above a rank are heard."""
        facts = {}
        for event_id, event in self._edits.items():
            if start(event) <= year and self.rank(event) > above and not self.stoppers(event_id):
                gone = self._hit_by(event_id, facts)
                facts = {fact: holder for fact, holder in facts.items() if holder not in gone}
                facts |= {(side.key, side.value): event_id for side in self.sides(event_id) if side.op != "end"}
        return {fact: holder for fact, holder in facts.items() if self._edits[holder].get("valid_to", "9999") > year}

    def stoppers(self, event_id):
        """The higher-ranked events whose values it would replace or end."""
        event = self._edits[event_id]
        return self._hit_by(event_id, self.facts(start(event), self.rank(event)))

    def stops_holding(self, key, event_id, year):
        value = self.value_on(key, event_id)
        return next((later for later in YEARS if later > year and value not in self.held(key, later)), None)

    def rivals(self, key, event_id, year):
        event, value = self._edits[event_id], self.value_on(key, event_id)
        sets = [e for e, side in self.timeline(key, year) if side.op == "set" and start(e) == start(event)]
        same_start = {e["source"]: e for e in sets if event in sets and e["source"] != event["source"]}
        stopped = {e["source"]: e for i, e in self._edits.items() if start(e) <= year and event_id in self.stoppers(i)}
        last_words = [*same_start.values(), *stopped.values()]
        return {e["id"] for e in last_words if e["op"] == "end" or self.value_on(key, e["id"]) != value}

    def value_on(self, key, event_id):
        return next((side.value for side in self.sides(event_id) if side.key == key), None)

    def rank(self, event):
        return [0, *(rule["rank"] for rule in self._rules if rule.get("for_source") == event["source"])][-1]

    def sides(self, event_id):
        event = self._edits[event_id]
        if not (key := self.key(event["subject"], event.get("subject_id"), event["relation"])):
            return []
        near = Side(key, self.value(event) if "object" in event else None, self._acting(event["op"], key[1]))
        inverse = self._inverse(key[1])
        entity = inverse and "object" in event and self.entity(event["object"], event.get("object_id"))
        if not entity:
            return [near]
        op = near.op
        if op == "set" and inverse != key[1] and self._last_own_op((entity, inverse), event) != "set":
            op = "add"
        return [near, Side((entity, inverse), key[0], self._acting(op, inverse))]

    def _last_own_op(self, key, before):
        own = (e for e in self._edits.values() if self.key(e["subject"], e.get("subject_id"), e["relation"]) == key)
        earlier = (e for e in own if place(e) < place(before) and self.rank(e) >= self.rank(before))
        return [None, *(e["op"] for e in earlier if e["op"] != "end")][-1]

    def _hit_by(self, event_id, facts):
        return {
            holder
            for side in self.sides(event_id)
            for (key, value), holder in facts.items()
            if key == side.key and (side.op == "set" or side.value in (None, value))
        }

    def _acting(self, op, relations):
        said = [rule["values"] for rule in self._rules if "values" in rule and plain(rule["relation"]) in relations]
        return op if op == "end" or not said else {"one": "set", "many": "add"}[said[-1]]

    def _inverse(self, relations):
        pairs = []
        for rule in (rule for rule in self._rules if "inverse" in rule):
            new = {self._joined("relation", "object", rule[field]) for field in ("relation", "inverse")}
            pairs = [pair for pair in pairs if not pair & new] + [new]
        return next((next(iter(pair - {relations}), relations) for pair in pairs if relations in pair), None)

    def entity(self, name, entity_id):
        if entity_id:
            return self._joined("subject_id", "object_id", entity_id)
        names = self._joined("subject", "object", name)
        fits = {
            self._joined("subject_id", "object_id", event[f"{side}_id"])
            for event in self.live
            for side in ("subject", "object")
            if side in event and f"{side}_id" in event and plain(event[side]) in names
        }
        return None if len(fits) > 1 else next(iter(fits), names)

    def value(self, event, side="object"):
        return self.entity(event[side], event.get(f"{side}_id")) or self._joined("subject", "object", event[side])

    def _joined(self, left, right, first):
        links = [{plain(e[left]), plain(e[right])} for e in self.live if e["op"] == "alias" and left in e]
        joined = {plain(first)}
        for _ in links:
            joined = joined.union(*(link for link in links if link & joined))
        return frozenset(joined)

    def _target(self, event):
        return next((other for other in self._events if other["id"] == event.get("target", {}).get("id")), None)

    def _is_in_cycle(self, event):
        current = event
        for _ in self._events:
            current = current and self._target(current)
            if current is event:
                return True
        return False

    def _is_retracted(self, event):
        attackers = [other for other in self._events if self._target(other) is event and not self._is_in_cycle(other)]
        return any(not self._is_retracted(attacker) for attacker in attackers)
