"""An answer as a chat message, and what a later turn can read back from that message. Pure."""

import re

from ripplewire.language.wording import spoken
from ripplewire_producers.replies import Answer, Hop

MODELS_MARK = "From the model, not the ledger:"
CUT_OFF = "The reply was cut off at its limit of tokens."
_MEMORY_MARK = "From the model's memory, in part or whole, since the ledger lacks a fact:"
_ANSWERS_TOLD = 50
_SOURCES_TOLD = 12
_FOOT = re.compile(r"\n\n(?:Sources|Facts that it was given) \(ledger position (\d{1,18})\):\n")
_MARKUP = re.compile(r"([\\`*\[\]<>]|(?<!\w)_|_(?!\w))")


def is_improvised(answer: Answer) -> bool:
    return answer.query is None and bool(answer.hops) and answer.hops[-1].origin == "model"


def told(answer: Answer) -> str:
    if is_improvised(answer):
        parts = [
            MODELS_MARK,
            answer.answer,
            " ".join(map(_text, answer.notes)),
            _sources("Facts that it was given", answer.hops[:-1], answer),
        ]
    else:
        parts = [_gist(answer), " ".join(map(_text, answer.notes)), _sources("Sources", answer.hops, answer)]
    return "\n\n".join(filter(None, parts))


def position_in(message: str) -> int | None:
    return int(found[-1]) if (found := _FOOT.findall(message)) else None


def body_of(message: str) -> str:
    """Without our marks and sources, which a model would copy."""
    return _FOOT.split(message)[0].removeprefix(MODELS_MARK).strip()


def mentions(message: str, name: str) -> bool:
    return name in message or _text(name) in message


def _gist(answer: Answer) -> str:
    if answer.status == "vacant":
        return f"None: {_text(answer.reason or 'the ledger has no value for that time')}."
    if answer.status != "answered":
        reason = _text(answer.reason or "")
        return f"The ledger cannot answer that: {reason}{'' if reason.endswith(('.', '?')) else '.'}"
    values = list(map(_text, answer.answers[:_ANSWERS_TOLD]))
    if (untold := (answer.total or 0) - len(values)) > 0:
        values.append(f"and {untold:,} more")
    gist = values[0] if len(values) == 1 else "\n".join(f"- {value}" for value in values)
    return f"{_MEMORY_MARK}\n\n{gist}" if any(hop.origin == "model" for hop in answer.hops) else gist


def _sources(heading: str, hops: list[Hop], answer: Answer) -> str:
    lines = [f"- {_source(hop)}" for hop in hops[:_SOURCES_TOLD]]
    if untold := hops[_SOURCES_TOLD:]:
        lines.append(f"- and {len(untold):,} more")
    return "\n".join([f"{heading} (ledger position {answer.position}):", *lines]) if lines else ""


def _source(hop: Hop) -> str:
    fact = f"{hop.subject}, {spoken(hop.relation)}: {hop.object or 'none'}"
    if hop.origin == "model":
        return _text(f"{fact} (the model's memory)")
    start, end = (hop.valid_from or "")[:10], (hop.valid_to or "")[:10]
    period = f"{start} to {end}" if end else f"since {start}"
    disputes = "".join(f"; disputed by {claim.source}, which says {claim.object}" for claim in hop.disputed_by)
    return _text(f"{fact}, {period} ({hop.source}/{hop.event_id}){disputes}")


def _text(text: str) -> str:
    """Chat clients show Markdown, in which a stored value could otherwise be a link or load an image."""
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))
