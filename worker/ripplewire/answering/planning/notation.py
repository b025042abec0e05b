"""A query as a few short lines, which a model writes more surely than JSON. No I/O.

    Halden Mills | chair | ?p | in 2007
    ?p | salary | ?s
    where ?s > 90000
    give ?p

Any name may be written as a JSON string. One that could be misread, or could break out of a prompt, must be.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.queries import Condition, Give, Order, Pattern, Period, Query, Test
from ripplewire_producers.text import storable

DECLINE = "cannot"

_OF_A_LINE = {"began": "start", "ended": "end", "duration": "duration", "sources": "sources"}
_OF_A_VARIABLE = {"count": "count of", "commonest": "commonest", "rarest": "rarest"}
_FLAGS = ("ever", "former")
_ORDERS = get_args(Order)
_TIES = {"meanwhile": "while line {}", "when_began": "when line {} began", "when_ended": "when line {} ended"}
_ANY_TIME = "at any time"

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_WORD = rf"{_QUOTED}|\S+"
_DATE = r"\d{4}(?:-\d\d){0,2}(?:[T ]\d\d[\d:.+Z-]*)?"
_NUMBER = r"[1-9]\d?"
_BOUND = re.compile(rf"(in|since|from|until|to|after|before) ({_DATE})")
_PERIOD = re.compile(rf"{_BOUND.pattern}(?: {_BOUND.pattern})*|{_ANY_TIME}")
_CONDITION = re.compile(rf"where ({_WORD}) ({'|'.join(get_args(Test))}) (.+)")
_MISREAD = re.compile(r'^(?:"|`|where |give )|[|<>]|\[/?[A-Z_]{3,}\]')


def write_term(term: str) -> str:
    is_plain = term and term.isprintable() and term == term.strip() and not _MISREAD.search(f"{term} ")
    return term if is_plain else _quoted(term)


def write_period(period: Period) -> str:
    bounds = period.model_dump(exclude_none=True)
    if bounds.keys() == {"since", "until"}:
        return f"in {period.since}" if period.since == period.until else f"from {period.since} to {period.until}"
    return " ".join(f"{bound} {date}" for bound, date in bounds.items()) or _ANY_TIME


def write(query: Query) -> str:
    """For any query that passes `check`, `parse` gives back one that means the same."""
    patterns = (" | ".join(_pattern_fields(pattern)) for pattern in query.match)
    return "\n".join([*patterns, *map(_write_condition, query.where), f"give {_write_give(query.wanted)}"])


def parse(text: str) -> Query:
    """Raises `InvalidInput` with the line and the cause. Code fences, and whatever follows `give`, are passed over."""
    patterns: list[Pattern] = []
    conditions: list[Condition] = []
    lines = [line for raw in text.split("\n") if (line := raw.strip()) and not line.startswith("```")]
    for number, line in enumerate(lines, 1):
        try:
            if line.startswith("give "):
                return Query(match=tuple(patterns), where=tuple(conditions), give=_parse_give(line[len("give ") :]))
            if line.startswith("where "):
                conditions.append(_parse_condition(line))
            else:
                patterns.append(_parse_pattern(line))
        except InvalidInput as error:
            raise InvalidInput(f"line {number}", error.reason) from None
    raise InvalidInput(None, "the last line must begin with `give`")


def declines(text: str) -> bool:
    return re.fullmatch(rf"{DECLINE}\b[^|]*", text.strip("` \n"), re.IGNORECASE) is not None


def grammar(names: Iterable[str], relations: Iterable[str]) -> str:
    """A regex of the replies in which any other name or relation stands in quotes."""
    variable, line, date = r"\?[a-z]+", "line [1-9]", "[0-9]{4}(-[0-9]{2}(-[0-9]{2})?)?"
    other = r'"[^"\\|\n]+"'
    name = _one_of(*map(_exactly, names), other)
    relation = _one_of(variable, *map(_exactly, relations), other)
    value = _one_of(variable, name, date)
    period = _one_of(f"(in|since|until|after|before) {date}", f"from {date} to {date}")
    clause = _one_of(
        f"(began |ended )?{period}",
        f"at {date}",
        f"(before|after) {_one_of(variable, name)}",
        f"while {line}",
        f"when {line} (began|ended)",
        *_FLAGS,
        *_ORDERS,
        "absent",
    )
    pattern = rf"{_one_of(variable, name)} \| {relation} \| {value}( \| {clause})*"
    condition = rf"where {variable} ((=|!=|<|<=|>|>=|in) {value}|one of {name}( \| {name})+)"
    give = _one_of(
        f"{variable}( with ((highest|lowest) {variable}|(longest|shortest) {line}))?",
        f"{_one_of(*_OF_A_VARIABLE.values())} {variable}",
        f"{_one_of(*_OF_A_LINE.values())} of {line}",
        "yes or no",
    )
    alone = rf"give (all about {name}|changes( of {name})?( \| {period})?)"
    return rf"{DECLINE}|{alone}|({pattern}\n)+({condition}\n)*give {give}"


def _one_of(*choices: str) -> str:
    return f"({'|'.join(dict.fromkeys(choices))})"


def _exactly(term: str) -> str:
    """`re.escape` also escapes spaces and the like, which not every server's dialect allows."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", write_term(term))


def _quoted(term: str) -> str:
    escaped = json.dumps(term, ensure_ascii=False)
    escaped = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in escaped)
    return re.sub(r"[|<>\[]", lambda mark: f"\\u{ord(mark[0]):04x}", escaped)


def _write_word(variable: str | None) -> str:
    return _quoted(variable or "") if " " in (variable or " ") else write_term(variable or "")


def _pattern_fields(pattern: Pattern) -> Iterator[str]:
    yield from map(write_term, (pattern.subject, pattern.relation, pattern.object))
    for part, value in pattern.time:
        if value is None or value is False:
            continue
        if part in _FLAGS:
            yield part
        elif part in _TIES:
            yield _TIES[part].format(value + 1)
        elif part == "order":
            yield value
        elif part == "during":
            yield write_period(value)
        elif part in ("began", "ended"):
            yield f"{part} {write_period(value)}"
        elif part in ("before", "after") and _PERIOD.fullmatch(f"{part} {value}"):
            yield f"{part} {_quoted(value)}"  # a holder whose name looks like a date
        else:
            yield f"{part} {write_term(value)}"
    if pattern.subject_id is not None:
        yield f"subject id {write_term(pattern.subject_id)}"
    if pattern.object_id is not None:
        yield f"object id {write_term(pattern.object_id)}"
    if pattern.absent:
        yield "absent"


def _write_condition(condition: Condition) -> str:
    values = [condition.to] if isinstance(condition.to, str) else condition.to
    return f"where {_write_word(condition.value)} {condition.test} {' | '.join(map(write_term, values))}"


def _write_give(give: Give) -> str:
    line = f"line {(give.pattern or 0) + 1}"
    if give.kind in _OF_A_LINE:
        return f"{_OF_A_LINE[give.kind]} of {line}"
    if give.kind in _OF_A_VARIABLE:
        return f"{_OF_A_VARIABLE[give.kind]} {_write_word(give.of)}"
    match give.kind:
        case "verdict":
            return "yes or no"
        case "highest" | "lowest":
            return f"{_write_word(give.of)} with {give.kind} {_write_word(give.by)}"
        case "longest" | "shortest":
            return f"{_write_word(give.of)} with {give.kind} {line}"
        case "about":
            return f"all about {write_term(give.of or '')}"
        case "changes":
            whose = "" if give.of is None else f" of {write_term(give.of)}"
            when = "" if give.during is None else f" | {write_period(give.during)}"
            return f"changes{whose}{when}"
    return _write_word(give.of)


def _parse_term(field: str) -> str:
    text = field.strip()
    if not text:
        raise InvalidInput(None, "a name is missing")
    if not re.fullmatch(_QUOTED, text):
        return text
    try:
        return storable(json.loads(text))
    except ValueError:
        raise InvalidInput(None, f"{text[:60]} is not a JSON string") from None


def _parse_period(text: str) -> Period:
    if not _PERIOD.fullmatch(text):
        raise InvalidInput(None, f"{text[:60]!r} is not a period such as `in 2019` or `from 2019-05 to 2021`")
    sets = {"in": ("since", "until"), "from": ("since",), "to": ("until",)}
    return Period(**{bound: date for word, date in _BOUND.findall(text) for bound in sets.get(word, (word,))})


def _parse_pattern(line: str) -> Pattern:
    fields = line.split("|")
    if len(fields) < 3:
        raise InvalidInput(None, "write a fact as subject | relation | object")
    parts: dict[str, Any] = dict(zip(("subject", "relation", "object"), map(_parse_term, fields), strict=False))
    time: dict[str, object] = {}
    for field in fields[3:]:
        if not field.strip() or field.strip() == "now":
            continue
        part, value = _parse_clause(field.strip())
        target = parts if part in Pattern.model_fields else time
        if target.setdefault(part, value) != value:
            raise InvalidInput(None, f"{field.strip()[:60]!r} clashes with an earlier time on its line")
    return Pattern.model_validate(parts | {"time": time})


def _parse_clause(clause: str) -> tuple[str, object]:
    word, _, rest = clause.partition(" ")
    if clause in (*_FLAGS, "absent"):
        return clause, True
    if clause in _ORDERS:
        return "order", clause
    if _PERIOD.fullmatch(clause):
        return "during", _parse_period(clause)
    if word in ("began", "ended"):
        return word, _parse_period(rest)
    if word in ("at", "before", "after"):
        return word, _parse_term(rest)
    if word in ("subject", "object") and rest.startswith("id "):
        return f"{word}_id", _parse_term(rest.removeprefix("id "))
    for tie, wording in _TIES.items():
        if found := re.fullmatch(wording.format(f"({_NUMBER})"), clause):
            return tie, int(found[1]) - 1
    raise InvalidInput(None, f"{clause[:60]!r} is not a time")


def _parse_condition(line: str) -> Condition:
    found = _CONDITION.fullmatch(line)
    if not found:
        raise InvalidInput(None, "write a condition as `where ?x > 5`")
    variable, test, rest = found.groups()
    to = tuple(map(_parse_term, rest.split("|"))) if test == "one of" else _parse_term(rest)
    return Condition.model_validate({"value": _parse_term(variable), "test": test, "to": to})


def _parse_give(text: str) -> Give | str:
    return _parse_term(text) if re.fullmatch(_WORD, text) and text != "changes" else Give(**_give_parts(text))


def _give_parts(text: str) -> dict[str, Any]:
    if text == "yes or no":
        return {"kind": "verdict"}
    for kind, word in _OF_A_LINE.items():
        if found := re.fullmatch(f"{word} of line ({_NUMBER})", text):
            return {"kind": kind, "pattern": int(found[1]) - 1}
    for kind, words in _OF_A_VARIABLE.items():
        if found := re.fullmatch(f"{words} ({_WORD})", text):
            return {"kind": kind, "of": _parse_term(found[1])}
    if found := re.fullmatch(f"({_WORD}) with (highest|lowest) ({_WORD})", text):
        return {"kind": found[2], "of": _parse_term(found[1]), "by": _parse_term(found[3])}
    if found := re.fullmatch(f"({_WORD}) with (longest|shortest) line ({_NUMBER})", text):
        return {"kind": found[2], "of": _parse_term(found[1]), "pattern": int(found[3]) - 1}
    if found := re.fullmatch("all about (.+)", text):
        return {"kind": "about", "of": _parse_term(found[1])}
    if found := re.fullmatch(r"changes(?: of ([^|]+))?(?: ?\| ?(.+))?", text):
        whose, when = found.groups()
        return {"kind": "changes", "of": whose and _parse_term(whose), "during": when and _parse_period(when)}
    raise InvalidInput(None, f"`give {text[:60]}` is none of the things that can be given")
