"""The gate that every request passes before routing, so that a new route is closed unless it is listed here."""

from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ripplewire.access.keyring import Keyring
from ripplewire.access.keys import ApiKey, Keys, digest_of
from ripplewire.access.origins import is_from_other_origin, names_this_machine
from ripplewire.access.sessions import Sessions
from ripplewire.storage.database import Database, DatabaseUnavailable
from ripplewire.web.access import Caller
from ripplewire.web.errors import error_response

# These hold no data: the health check, and the console's static files.
_PUBLIC_PATHS = frozenset({"/", "/healthz", "/docs", "/favicon.ico"})
_PUBLIC_FOLDER = "/static/"


class Gate:
    def __init__(self, database: Database, *, is_exposed: bool) -> None:
        """A server that other machines can reach asks for a key even if none exists."""
        self.sessions = Sessions(database)
        self._keyring = Keyring(Keys(database))
        self._is_exposed = is_exposed

    async def admit(self, request: HTTPConnection) -> Caller | None:
        """None for a public page. Raises 401 or 403."""
        keyring, secret = self._keyring, bearer_token(request)
        if not keyring.is_fresh or (secret and digest_of(secret) not in keyring.by_digest):
            await run_in_threadpool(keyring.refresh)
        if not (keyring.by_digest or self._is_exposed):
            return _admit_without_keys(request)
        if _is_public(request):
            return None
        key = keyring.by_digest.get(digest_of(secret)) if secret else await self._key_of_session(request)
        if key is None:
            raise _unauthorized("this server does not know that API key")
        if key.revoked_at:
            raise _unauthorized(f"the key {key.name} was revoked")
        return Caller(key.name, key.scope, key.namespaces)

    def keys_in_force(self) -> object:
        """Differs once a key is made or revoked. May block for a second."""
        if not self._keyring.is_fresh:
            self._keyring.refresh()
        return self._keyring.by_digest

    async def _key_of_session(self, request: HTTPConnection) -> ApiKey | None:
        token = request.cookies.get(cookie_name(request))
        if not token:
            raise _unauthorized("this server needs an API key: set RIPPLEWIRE_API_KEY, or send it as a Bearer token")
        # A browser attaches the cookie by itself, so another site's page could otherwise act as the user.
        if is_from_other_origin(request.headers, may_be_proxied=True):
            raise HTTPException(403, "a session cannot be used from another origin")
        if name := await run_in_threadpool(self.sessions.key_name, token):
            return self._keyring.named(name)
        raise _unauthorized("the session has ended; sign in again")


class Gated:
    """Middleware. Routes find the caller in the request's state."""

    def __init__(self, app: ASGIApp, gate: Gate) -> None:
        self._app = app
        self._gate = gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            request = HTTPConnection(scope)
            try:
                if caller := await self._gate.admit(request):
                    request.state.caller = caller
            except (HTTPException, DatabaseUnavailable) as refusal:
                return await error_response(refusal)(scope, receive, send)
        return await self._app(scope, receive, send)


def bearer_token(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() or None if scheme.lower() == "bearer" else None


def cookie_name(request: HTTPConnection) -> str:
    """Cookies ignore ports, and two servers on one host must not sign each other's users out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"ripplewire_session_{port}" if port.isascii() and port.isdecimal() else "ripplewire_session"


def _admit_without_keys(request: HTTPConnection) -> Caller:
    """Only this machine can connect, so the danger is a web page in its browser."""
    if not names_this_machine(request.headers.get("host", "")):
        hint = "use 127.0.0.1 or localhost, or make a key with `ripplewire keys create`"
        raise HTTPException(403, f"a server without API keys answers to no other host name; {hint}")
    if not _is_public(request) and is_from_other_origin(request.headers, may_be_proxied=False):
        raise HTTPException(403, "a server without API keys refuses requests from other origins")
    return Caller()


def _is_public(request: HTTPConnection) -> bool:
    path = request.scope["path"]
    is_listed = path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDER)
    return is_listed and request.scope.get("method") in ("GET", "HEAD")


def _unauthorized(reason: str) -> HTTPException:
    return HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})
