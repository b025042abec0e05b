"""Routes by which a browser signs in with a key, and learns what it may do."""

from collections.abc import Sequence

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from ripplewire.access.keys import Scope
from ripplewire.access.sessions import SESSION_SECONDS
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep
from ripplewire.web.gate import bearer_token, cookie_name

router = APIRouter(prefix="/v1/session", tags=["access"])


class Session(BaseModel):
    keys_required: bool
    name: str | None = Field(description="The key's name.")
    scope: Scope
    namespaces: Sequence[str] | None = Field(description="Null for all.")
    timezone: str = Field(description="The zone in which a date with no offset is read.")
    strict: bool = Field(description="Whether a question is strict unless it says otherwise.")


@router.get("")
def read_session(core: CoreDep, caller: CallerDep) -> Session:
    """Who the caller is, and what they may do. 401 if they must sign in."""
    return Session(
        keys_required=bool(caller.name),
        name=caller.name,
        scope=caller.scope,
        namespaces=caller.namespaces,
        timezone=str(core.settings.zone),
        strict=core.settings.strict,
    )


@router.post("")
def sign_in(request: Request, response: Response, core: CoreDep, caller: CallerDep) -> Session:
    """Trade the key in the Authorization header for a cookie that lasts a week, or until the key is revoked."""
    if caller.name:
        if not bearer_token(request):
            raise HTTPException(403, "signing in takes the key itself, as a Bearer token")
        is_https = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        token = request.app.state.gate.sessions.open(caller.name)
        response.set_cookie(
            cookie_name(request), token, SESSION_SECONDS, secure=is_https, httponly=True, samesite="strict"
        )
    return read_session(core, caller)


@router.delete("", status_code=204)
def sign_out(request: Request, response: Response, _caller: CallerDep) -> None:
    """End this browser's session."""
    if token := request.cookies.get(cookie_name(request)):
        request.app.state.gate.sessions.close(token)
    response.delete_cookie(cookie_name(request))
