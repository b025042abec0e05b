"""The rules of time, written as plainly as possible and sharing no code with the ledger. Dates are years, as text."""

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


def start(event):
    return event.get("valid_from", event["time"])


class NaiveLedger:
    def __init__(self, events):
        self._events = events
        self.live = [event for event in events if not self._is_retracted(event)]

    def read(self, name, entity_id, relation, year):
        """None if the name fits several ids. Otherwise the state, and the id of each event whose value holds."""
        entity = self.entity(name, entity_id)
        if entity is None:
            return None
        timeline = self.timeline(entity, relation, year)
        held = self.held(timeline, year)
        return "held" if held else "vacant" if timeline else "unknown", {event["id"] for event in held.values()}

    def timeline(self, entity, relation, year):
        relations = self._joined("relation", "object", relation)
        events = [
            event
            for event in self.live
            if event["op"] in ("set", "add", "end")
            and self.entity(event["subject"], event.get("subject_id")) == entity
            and plain(event["relation"]) in relations
            and start(event) <= year
        ]
        return sorted(events, key=lambda e: (start(e), "object" in e, e["time"], e["source"], e["id"]))

    def held(self, timeline, year):
        held = {}
        for event in timeline:
            if event["op"] == "set" or "object" not in event:
                held = {}
            if event["op"] != "end":
                held[self.value(event)] = event
            elif "object" in event:
                held.pop(self.value(event), None)
        return {value: event for value, event in held.items() if event.get("valid_to", "9999") > year}

    def stops_holding(self, event, year):
        entity = self.entity(event["subject"], event.get("subject_id"))
        later = (y for y in YEARS if y > year)
        gone = (y for y in later if self.value(event) not in self.held(self.timeline(entity, event["relation"], y), y))
        return next(gone, None)

    def rivals(self, event):
        timeline = self.timeline(
            self.entity(event["subject"], event.get("subject_id")), event["relation"], start(event)
        )
        last = {e["source"]: e for e in timeline if e["op"] == "set" and start(e) == start(event)}
        rivals = [e for source, e in last.items() if source != event["source"] and self.value(e) != self.value(event)]
        return {rival["id"] for rival in rivals if event["op"] == "set"}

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

    def value(self, event):
        return self.entity(event["object"], event.get("object_id")) or self._joined(
            "subject", "object", event["object"]
        )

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
