"""Answers that give no value, and say why."""

from collections.abc import Sequence

from ripplewire.answering.outcome import KeyRead, Outcome
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.replies import Answer

_PHRASES_SHOWN = 6


def not_understood(phrases: Sequence[str]) -> Outcome:
    quoted = ", ".join(f'"{phrase[:80]}"' for phrase in phrases[:_PHRASES_SHOWN])
    return Outcome(Answer(status="unknown", reason=f"not understood: {quoted}"), [])


def ambiguous(ambiguity: AmbiguousName) -> Outcome:
    candidates = ambiguity.candidates
    choices = (f"{one['subject']} ({one['subject_id']})".removesuffix(" ()") for one in candidates)
    reason = f"{ambiguity.name!r} could be {' or '.join(choices)}; write one of these in the question"
    reads = [
        KeyRead(ambiguity.name, None, None),
        *(KeyRead(one["subject"], one["subject_id"] or None, None) for one in candidates),
    ]
    return Outcome(Answer(status="ambiguous", candidates=candidates, reason=reason), reads)
