"""Making, listing and revoking keys."""

import json
import re
import secrets
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, func, or_, select, update

from ripplewire.access.tables import api_keys
from ripplewire.storage.database import Database
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.text import check_storable, storable

Scope = Literal["read", "write", "admin"]
# Each includes those before it.
SCOPES: Sequence[Scope] = ("read", "write", "admin")

_NAME = re.compile(r"\w[\w.@-]{0,63}", re.ASCII)
_SECRET = re.compile(r"[!-~]{32,500}")


class ApiKey(NamedTuple):
    name: str
    scope: Scope
    namespaces: list[str] | None  # None for all
    created_at: str
    revoked_at: str | None


def new_secret() -> str:
    return "rw_" + secrets.token_urlsafe(32)


def digest_of(secret: str) -> str:
    """Secrets are long and random, so a slow password hash would add nothing but latency."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, secret: str, scope: Scope, namespaces: Sequence[str] = ()) -> ApiKey:
        """No `namespaces` means all. Repeating a call changes nothing, so a deployment may run it at every start."""
        if not _NAME.fullmatch(name):
            raise InvalidInput("name", "must be up to 64 letters, digits and . _ @ -, starting with a letter or digit")
        if not _SECRET.fullmatch(secret):
            raise InvalidInput("key", "must be 32 to 500 ASCII characters with no spaces; try `openssl rand -hex 32`")
        if not all(check_storable("namespace", namespace).strip() for namespace in namespaces):
            raise InvalidInput("namespace", "is empty")
        covered = json.dumps(sorted(set(namespaces))) if namespaces else None
        wanted = {"name": name, "digest": digest_of(secret), "scope": scope, "namespaces": covered}
        same = select(api_keys).where(or_(api_keys.c.name == name, api_keys.c.digest == wanted["digest"]))
        with self._database.write() as connection:
            insert = self._database.insert(api_keys).values(created_at=now_micros(), **wanted)
            connection.execute(insert.on_conflict_do_nothing())
            row = connection.execute(same.order_by(api_keys.c.name != name)).first()
        if row is None or row.name != name:
            raise InvalidInput("key", "already belongs to a key with another name")
        if row.revoked_at or any(row._mapping[column] != value for column, value in wanted.items()):
            state = "was revoked, and names are not reused" if row.revoked_at else "exists"
            raise InvalidInput("name", f"a key named {name} {state}; choose another name")
        return _as_key(row)

    def revoke(self, name: str) -> ApiKey:
        once = func.coalesce(api_keys.c.revoked_at, now_micros())
        revoke = update(api_keys).where(api_keys.c.name == storable(name)).values(revoked_at=once)
        with self._database.write() as connection:
            row = connection.execute(revoke.returning(api_keys)).first()
        if row is None:
            raise NotFound(f"there is no key named {name[:100]}; `ripplewire keys list` shows them")
        return _as_key(row)

    def by_digest(self) -> dict[str, ApiKey]:
        """Every key, revoked ones too, oldest first."""
        return {
            row.digest: _as_key(row) for row in self._database.rows(select(api_keys).order_by(api_keys.c.created_at))
        }


def _as_key(row: Row[*tuple[Any, ...]]) -> ApiKey:
    namespaces = json.loads(row.namespaces) if row.namespaces else None
    revoked_at = Moment(row.revoked_at).text() if row.revoked_at else None
    return ApiKey(row.name, row.scope, namespaces, Moment(row.created_at).text(), revoked_at)
