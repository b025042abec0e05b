"""Who is calling. The gate has let them in; every route that touches data still asks `caller.require` first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from ripplewire.access.keys import SCOPES, Scope


@dataclass(frozen=True)
class Caller:
    """On a server without keys, the caller has no name and may do anything."""

    name: str | None = None
    scope: Scope = "admin"
    namespaces: Sequence[str] | None = None  # None for all

    def may(self, scope: Scope, namespace: str | None) -> bool:
        """`namespace` is None for what concerns all of them."""
        return self._has(scope) and (self.namespaces is None or namespace in self.namespaces)

    def require(self, scope: Scope, namespace: str | None) -> None:
        if not self._has(scope):
            raise HTTPException(403, f"this needs the scope {scope}, and the key {self.name} has {self.scope}")
        if not self.may(scope, namespace):
            # The namespace is not named: it may be that of someone else's question or watch.
            wanted = "every namespace" if namespace is None else "another namespace"
            covered = ", ".join(self.namespaces or ())
            raise HTTPException(403, f"this concerns {wanted}, and the key {self.name} covers only {covered}")

    def _has(self, scope: Scope) -> bool:
        return SCOPES.index(self.scope) >= SCOPES.index(scope)


# Only tells the API's description about keys; the gate does the checking.
_DOCUMENTED = HTTPBearer(scheme_name="apiKey", description="Needed once any key exists.", auto_error=False)


async def _caller(request: Request, _key: Annotated[object, Depends(_DOCUMENTED)]) -> Caller:
    caller: Caller = request.state.caller
    return caller


CallerDep = Annotated[Caller, Depends(_caller)]
