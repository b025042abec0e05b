"""The lines in which a model writes a query."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ripplewire.answering.demonstrations.shapes import builtin_shapes
from ripplewire.answering.planning import notation
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.queries import Condition, Give, Pattern, Period, Query, Time, literal

TRAPS = ["give", "give ?x", "where ?x = 1", "a | b", '"quoted"', '"Al" Y', "2019", "in 2019", "cannot", "```", "a\\"]
TRAPS += ["<|im_end|>", "[INST]", "two\nlines", " padded ", "?", "of line 1", "changes", "x with highest ?y", "\u2028"]
names = (st.sampled_from(TRAPS) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)).map(
    literal
)
variables = st.sampled_from(["?x", "?long name", "?a|b", '?"'])
terms = names | variables
dates = st.sampled_from(["2019", "2019-05", "2021-02-03", "2021-02-03T04:05:06Z", "2021-02-03 04:05:06.5+02:00"])
lines = st.integers(0, 11)


def maybe(**parts):
    return {name: st.none() | strategy for name, strategy in parts.items()}


periods = st.builds(Period, **maybe(since=dates, until=dates, after=dates, before=dates))
times = st.builds(
    Time,
    ever=st.booleans(),
    former=st.booleans(),
    **maybe(at=dates, during=periods, began=periods, ended=periods, before=terms, after=terms),
    **maybe(order=st.sampled_from(["first", "last", "previous", "next"])),
    **maybe(meanwhile=lines, when_began=lines, when_ended=lines),
)
patterns = st.builds(
    Pattern,
    subject=terms,
    relation=terms,
    object=terms,
    time=times,
    absent=st.booleans(),
    **maybe(subject_id=names, object_id=names),
)
conditions = st.builds(
    Condition, value=variables, test=st.sampled_from(["=", "!=", "<", "<=", ">", ">=", "in"]), to=terms
) | st.builds(Condition, value=variables, test=st.just("one of"), to=st.lists(names, min_size=1).map(tuple))


def giving(kinds, **parts):
    return st.builds(Give, kind=st.sampled_from(kinds.split()), **parts)


gives = st.one_of(
    variables,
    giving("verdict"),
    giving("count commonest rarest", of=variables),
    giving("began ended duration sources", pattern=lines),
    giving("highest lowest", of=variables, by=variables),
    giving("longest shortest", of=variables, pattern=lines),
    giving("about", of=names),
    giving("changes", **maybe(of=names, during=periods)),
)


@settings(deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.builds(Query, match=st.lists(patterns, max_size=3), where=st.lists(conditions, max_size=2), give=gives))
def test_every_query_is_read_back_and_no_name_breaks_out_of_its_line(query):
    text = notation.write(query)
    assert notation.parse(text) == query
    assert len(text.splitlines()) == len(query.match) + len(query.where) + 1
    assert not re.search(r"<\||\[INST\]", text)
    assert not notation.declines(text)


def test_the_lines_mean_what_they_say():
    text = """```
        Mill | chair | ?p | from 2001 to 2005 | before Ann
        ?p | pay | ?s | while line 1
        where ?s > 9
        give ?p
    ```"""
    assert notation.parse(text).model_dump(exclude_defaults=True) == {
        "match": (
            {
                "subject": "Mill",
                "relation": "chair",
                "object": "?p",
                "time": {"during": {"since": "2001", "until": "2005"}, "before": "Ann"},
            },
            {"subject": "?p", "relation": "pay", "object": "?s", "time": {"meanwhile": 0}},
        ),
        "where": ({"value": "?s", "test": ">", "to": "9"},),
        "give": "?p",
    }


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Sure! Here it is.", "line 1: write a fact as"),
        ("Mill | chair | ?x", "must begin with `give`"),
        ("Mill | chair | ?x | long ago\ngive ?x", "line 1: 'long ago' is not a time"),
        ("Mill | chair | ?x | in 2001 | in 2002\ngive ?x", "clashes"),
        ("Mill | chair | ?x | began soon\ngive ?x", "not a period"),
        ("Mill |  | ?x\ngive ?x", "a name is missing"),
        ('"Mi\\ll" | chair | ?x\ngive ?x', "not a JSON string"),
        ("Mill | pay | ?x\nwhere ?x is big\ngive ?x", "line 2: write a condition"),
        ("Mill | pay | ?x\ngive sum of ?x", "line 2: `give sum of"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(text, complaint):
    with pytest.raises(InvalidInput, match=re.escape(complaint)):
        notation.parse(text)


def test_the_grammar_allows_other_names_and_relations_only_in_quotes():
    grammar = re.compile(notation.grammar(["C++ (tool)", "a|b"], ["made.by"]))
    assert grammar.fullmatch("C++ (tool) | made.by | ?x | ever\ngive ?x")
    assert grammar.fullmatch(notation.write_term("a|b") + ' | "licence" | "Open"\ngive yes or no')
    assert not grammar.fullmatch("C++ (tool) | licence | ?x\ngive ?x")
    assert not grammar.fullmatch("C++ (tool) | made-by | ?x\ngive ?x")
    assert not grammar.fullmatch("Rust | made.by | ?x\ngive ?x")


def test_every_built_in_demonstration_is_as_the_printer_writes_it_and_the_grammar_allows():
    assert len(builtin_shapes()) >= 120
    kinds = set()
    for shape in builtin_shapes():
        if notation.declines(shape.reply):
            continue
        query = notation.parse(shape.reply)
        assert notation.write(query) == shape.reply
        used = [
            query.wanted.of,
            *(term for p in query.match for term in (p.subject, p.object, p.time.before, p.time.after)),
        ]
        used += [term for c in query.where for term in ([c.to] if isinstance(c.to, str) else c.to)]
        grammar = notation.grammar(filter(None, used), [pattern.relation for pattern in query.match])
        assert re.fullmatch(grammar, shape.reply), shape.question
        kinds.add(query.wanted.kind)
    assert kinds == set(Give.model_fields["kind"].annotation.__args__)
