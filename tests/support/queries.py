"""Short ways to write queries."""

from ripplewire_producers.queries import Query


def fact(subject, relation, value, absent=False, subject_id=None, **time):
    pattern = {"subject": subject, "relation": relation, "object": value}
    return pattern | {"subject_id": subject_id, "time": time, "absent": absent}


def give(kind, of=None, **fields):
    return {"kind": kind, "of": of, **fields}


def query(wanted, *parts):
    """Each part is a `fact`, or a condition such as ("?x", ">", "5")."""
    where = [dict(zip(("value", "test", "to"), part, strict=True)) for part in parts if isinstance(part, tuple)]
    return Query(match=[part for part in parts if isinstance(part, dict)], where=where, give=wanted)


def year(number):
    return {"since": str(number), "until": str(number)}
