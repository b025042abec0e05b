"""Checking a question before it is queued, so that a mistake is reported to whoever made it."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

from pydantic import ValidationError

from ripplewire.answering.options import check_options
from ripplewire_producers.errors import InvalidInput, RipplewireError
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.replies import QuestionRequest


def question_request(zone: tzinfo, fields: Mapping[str, Any]) -> QuestionRequest:
    try:
        return checked(QuestionRequest(**{name: value for name, value in fields.items() if value is not None}), zone)
    except ValidationError as error:
        raise first_problem(error.errors()) from None


def checked(request: QuestionRequest, zone: tzinfo) -> QuestionRequest:
    for clock in ("at", "known_at"):
        if (when := getattr(request, clock)) is not None:
            parse_moment(when, zone, clock)
    if request.known_at is not None and request.position is not None:
        raise InvalidInput("position", "give known_at or position, not both")
    try:
        check_options(request.strategy, request.options)
    except InvalidInput:
        raise
    except RipplewireError as error:
        raise InvalidInput(None, str(error)) from None
    return request


def with_default_strictness(request: QuestionRequest, strict: bool) -> QuestionRequest:
    """For a request that does not say."""
    return request if "strict" in request.model_fields_set else request.model_copy(update={"strict": strict})


def first_problem(errors: Any) -> InvalidInput:
    """The first of pydantic's errors, as one of ours."""
    first = errors[0]
    cause = first.get("ctx", {}).get("error")
    if first["type"] == "json_invalid":
        return InvalidInput(None, f"the body is not valid JSON: {cause}")
    place = ".".join(str(part) for part in first["loc"] if part not in ("body", "query", "path"))
    reason = getattr(cause, "reason", None) or first["msg"].removeprefix("Value error, ")
    return InvalidInput(place or "body", reason)
