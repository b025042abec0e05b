"""Queries by brute force, sharing no code with the executor. Tenures are found by asking what holds in each year."""

from collections import Counter
from itertools import product
from typing import NamedTuple

from hypothesis import strategies as st

from support.naive_rules import RELATIONS, YEARS, NaiveLedger, plain, start

FIRMS, PEOPLE = ["Acme", "Acme Corp", "Bo"], ["Acme Corp", "Bo", "Cy", "Dee"]
NEVER = 9999


@st.composite
def successions(draw):
    """Longer lines of holders than `histories` gives, with fewer aliases and retractions to break them up."""
    events = []
    for number in range(draw(st.integers(8, 24))):
        op = draw(st.sampled_from(["set", "set", "set", "add", "add", "add", "end"]))
        event = {"op": op, "source": "wire", "id": f"line{number}", "time": "1999"}
        event |= {"subject": draw(st.sampled_from(FIRMS)), "relation": draw(st.sampled_from(RELATIONS[:2]))}
        event |= {"object": draw(st.sampled_from(PEOPLE)), "valid_from": draw(st.sampled_from(YEARS[:-1]))}
        if op != "end" and draw(st.integers(0, 2)) == 0:
            event["valid_to"] = draw(st.sampled_from([year for year in YEARS if year > start(event)]))
        events.append(event)
    return events


def random_query(chance):
    def period():
        first, last = sorted(chance.sample(YEARS, 2))
        whole = [{"since": first, "until": last}, {"since": first, "until": first}, {"after": first}]
        return chance.choice([*whole, {"since": first}, {"until": last}, {"before": last}])

    def time(index, known):
        holder = chance.choice([*PEOPLE, *FIRMS, *known, *known])
        choices = [
            {}, {}, {"ever": True}, {"ever": True}, {"former": True}, {"at": chance.choice(YEARS)},
            {"during": period()}, {"began": period()}, {"ended": period()}, {"before": holder}, {"after": holder},
            *({"order": order} for order in ("first", "last", "previous", "next")),
        ]  # fmt: skip
        if index:
            choices += [{name: chance.randrange(index)} for name in ("meanwhile", "when_began", "when_ended") * 2]
        return chance.choice(choices) | (chance.choice(choices) if chance.random() < 0.2 else {})

    match, known = [], []
    for index in range(chance.choice([1, 1, 2, 2, 3])):
        subject = chance.choice([chance.choice(FIRMS), "?a", *known[-1:]])
        value = chance.choice([chance.choice(PEOPLE), "?b", "?b", "?c"])
        relation = chance.choice([*RELATIONS[:2] * 3, "?r"])
        match.append({"subject": subject, "relation": relation, "object": value, "time": time(index, known)})
        known += [term for term in (subject, value) if term.startswith("?")]
    index, where = chance.randrange(len(match)), []
    gives = [{"kind": "verdict"}, *({"kind": kind, "pattern": index} for kind in ("began", "ended", "duration"))]
    if known:
        of = chance.choice(known)
        gives += [of, of, of, {"kind": "count", "of": of}, {"kind": "commonest", "of": of}]
        gives.append({"kind": "longest", "of": of, "pattern": index})
        if chance.random() < 0.15:
            match.append({"subject": of, "relation": "CEO", "object": "?z", "absent": True, "time": time(0, [])})
        if chance.random() < 0.15:
            where.append({"value": of, "test": "!=", "to": chance.choice([*PEOPLE, *known])})
    return {"match": match, "where": where, "give": chance.choice(gives)}


class Held(NamedTuple):
    subject: frozenset
    relation: frozenset
    object: frozenset
    first: int
    end: int  # the first year in which it does not hold


class NaiveQueries(NaiveLedger):
    """Now is the first instant of the year `now`."""

    def __init__(self, events, now):
        super().__init__(events)
        self.now = int(now)
        keys = {key for year in YEARS for key, _ in self.facts(year)}
        self.tenures = [tenure for key in keys for tenure in self._tenures(*key)]

    def relation(self, name):
        return self._joined("relation", "object", name)

    def thing(self, name, entity_id=None):
        return self.entity(name, entity_id) or self._joined("subject", "object", plain(name))

    def answers(self, query):
        """Things for values and extremes, and otherwise text. Every pattern is tried with every tenure."""
        rows = [({}, [])]
        for pattern in query["match"]:
            extended = [(row, list(self._extend(row, pattern))) for row in rows]
            if pattern.get("absent"):
                rows = [row for row, longer in extended if not longer]
            else:
                rows = [one for _, longer in extended for one in longer]
        for test in query["where"]:
            rows = [row for row in rows if row[0][test["value"]] != self._term(row[0], test["to"])]
        return self._give(query["give"], rows) if rows else []

    def _give(self, give, rows):
        give = {"kind": "values", "of": give} if isinstance(give, str) else give
        values = [bound.get(give.get("of")) for bound, _ in rows]
        tenures = [held[give.get("pattern", 0)] for _, held in rows]
        ends = {one: self.now if self._holds(one, self.now) else one.end for one in tenures}
        lengths = {one: end - one.first for one, end in ends.items() if end != NEVER}
        match give["kind"]:
            case "values":
                return list(set(values))
            case "count":
                return [str(len(set(values)))]
            case "verdict":
                return ["yes"]
            case "began":
                return list({str(one.first) for one in tenures})
            case "ended":
                return list({str(one.end) for one in tenures if one.end != NEVER and not self._holds(one, self.now)})
            case "duration":
                return [{0: "less than a year", 1: "1 year"}.get(years, f"{years} years") for years in lengths.values()]
            case "longest":
                best = max(lengths.values(), default=-1)
                return list({value for value, one in zip(values, tenures, strict=True) if lengths.get(one) == best})
        bindings = [dict(one) for one in {frozenset(bound.items()) for bound, _ in rows}]
        counts = Counter(values if len(rows[0][0]) == 1 else [bound[give["of"]] for bound in bindings])
        return [value for value, count in counts.items() if count == max(counts.values())]

    def _tenures(self, subject, relation):
        holding = {int(y): self.held((subject, relation), y) for y in YEARS}
        for first, values in holding.items():
            for value in values.keys() - holding.get(first - 1, {}).keys():
                end = next((year for year in holding if year > first and value not in holding[year]), NEVER)
                yield Held(subject, relation, value, first, end)

    def _extend(self, row, pattern):
        bound, held = row
        sides = {side: self._term(bound, pattern[side], side) for side in ("subject", "relation", "object")}
        along_object = sides["object"] and not sides["subject"]
        fixed, holder = ("object", "subject") if along_object else ("subject", "object")
        for tenure in self.tenures:
            line = [
                other
                for other in self.tenures
                if other.relation == tenure.relation and getattr(other, fixed) == getattr(tenure, fixed)
            ]
            longer = dict(bound)
            fits = all(
                getattr(tenure, side) == (known or longer.setdefault(pattern[side], getattr(tenure, side)))
                for side, known in sides.items()
            )
            if fits and tenure in self._pick(line, pattern["time"], holder, row):
                yield longer, [*held, tenure]

    def _term(self, bound, term, side=None):
        if term.startswith("?"):
            return bound.get(term)
        return self.relation(term) if side == "relation" else self.thing(term)

    def _pick(self, line, time, holder, row):
        now, (bound, held) = self.now, row
        stretches = [[now]] if not time else []
        stretches += [[int(time["at"])]] if "at" in time else []
        stretches += [self._years(time["during"])] if "during" in time else []
        if "meanwhile" in time:
            other = held[time["meanwhile"]]
            stretches.append(range(other.first, now + 1 if self._holds(other, now) else min(other.end, 2010)))
        if "when_began" in time:
            stretches.append([held[time["when_began"]].first])
        if "when_ended" in time:
            other = held[time["when_ended"]]
            stretches.append([] if other.end == NEVER or self._holds(other, now) else [other.end])
        dated = {name: self._years(time[name]) for name in ("began", "ended") if name in time}
        sees_future = time.get("order") == "next" or any(y > now for ys in (*stretches, *dated.values()) for y in ys)
        picked = [
            one
            for one in line
            if (sees_future or one.first <= now)
            and all(any(self._holds(one, year) for year in years) for years in stretches)
            and one.first in dated.get("began", [one.first])
            and one.end in dated.get("ended", [one.end])
        ]
        if time.get("former") or time.get("order") == "previous":
            present = [getattr(one, holder) for one in line if self._holds(one, now)]
            picked = [one for one in picked if one.end <= now and getattr(one, holder) not in present]
        for name, sign in (("before", -1), ("after", 1)):
            if name in time:
                pivot = self._term(bound, time[name])
                own = [one for one in line if getattr(one, holder) == pivot]
                others = [one for one in line if one not in own]
                neighbours = [
                    other
                    for one, other in product(own, others)
                    if (gap := sign * (other.first - one.first)) > 0
                    and not any(0 < sign * (third.first - one.first) < gap for third in others)
                ]
                picked = [one for one in picked if one in neighbours]
        if time.get("order") == "next":
            picked = [one for one in picked if one.first > now]
        if "order" in time:
            rank = {"last": lambda one: -one.first, "previous": lambda one: -one.end}
            place = rank.get(time["order"], lambda one: one.first)
            picked = [one for one in picked if place(one) == min(map(place, picked))]
        return picked

    def _years(self, period):
        named = {name: int(year) + (name == "after") for name, year in period.items()}
        last = min(named.get("until", 2010), named.get("before", 2011) - 1)
        if max(named.values()) <= self.now:
            last = min(last, self.now)
        return range(named.get("since", named.get("after", 1990)), last + 1)

    @staticmethod
    def _holds(tenure, year):
        return tenure.first <= year < tenure.end
