"""Every failure leaves as `{"error": "one clear line"}`, with a status that says whether trying again can help."""

import redis
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ripplewire.questions.requests import first_problem
from ripplewire_producers.errors import AmbiguousName, BacklogFull, InvalidInput, NotFound, RipplewireError, Unavailable
from ripplewire_producers.text import storable

_STATUS = ((InvalidInput, 400), (NotFound, 404), (AmbiguousName, 409), (BacklogFull, 429), (Unavailable, 503))


def error_response(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        error = first_problem(error.errors())
    elif isinstance(error, redis.RedisError):
        error = Unavailable(f"Redis is not usable: {error}")
    status = next((status for kind, status in _STATUS if isinstance(error, kind)), 400)
    body: dict[str, object] = {"error": storable(str(error))}
    if isinstance(error, InvalidInput) and error.field:
        body["field"] = storable(error.field)
    if isinstance(error, AmbiguousName):
        body |= {"name": error.name, "candidates": error.candidates}
    if isinstance(error, BacklogFull | Unavailable):
        return JSONResponse(body, status, {"Retry-After": str(BacklogFull.retry_after_seconds)})
    return JSONResponse(body, status)


def handle_errors(app: FastAPI) -> None:
    async def expected(_request: Request, error: Exception) -> JSONResponse:
        return error_response(error)

    async def unexpected(_request: Request, _error: Exception) -> JSONResponse:
        return JSONResponse({"error": "internal error; the server's log has the details"}, 500)

    for kind in (RipplewireError, HTTPException, RequestValidationError, ClientDisconnect, redis.RedisError):
        app.add_exception_handler(kind, expected)
    app.add_exception_handler(Exception, unexpected)
