"""Who is calling. Every route that touches data asks `caller.require` first."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends

Scope = Literal["read", "write", "admin"]


@dataclass(frozen=True)
class Caller:
    name: str | None = None

    def require(self, scope: Scope, namespace: str | None) -> None:
        """`namespace` is None for what concerns all of them."""


async def _caller() -> Caller:
    return Caller()


CallerDep = Annotated[Caller, Depends(_caller)]
