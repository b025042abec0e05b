"""Where webhooks go. Only the operator's settings name receivers; no request can."""

import base64
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic_settings import BaseSettings, SettingsConfigDict

from ripplewire.settings import ENV_PREFIX
from ripplewire_producers.errors import InvalidInput

_PREFIX = f"{ENV_PREFIX}WEBHOOK_"
_SHORTEST_SECRET_BYTES = 24


class WebhookSettings(BaseSettings):
    """Each is a list, parted by commas. They are described in docs/settings.md."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    urls: str = ""
    secret: str = ""
    events: str = "change"
    namespaces: str = ""


class Receiver(NamedTuple):
    url: str
    # Several while a secret is being replaced: each message is signed with all.
    secrets: tuple[bytes, ...]
    kinds: frozenset[str]
    namespaces: frozenset[str]  # empty for all

    @property
    def key(self) -> str:
        return sha256(self.url.encode()).hexdigest()[:16]

    @property
    def name(self) -> str:
        """Safe to show: a URL's path and password are often secrets."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def wants(self, kind: str, namespace: str) -> bool:
        return kind in self.kinds and (not self.namespaces or namespace in self.namespaces)


def configured_receivers(settings: WebhookSettings | None = None) -> list[Receiver]:
    settings = settings or WebhookSettings()
    urls = [_checked_url(url, number) for number, url in enumerate(_parts(settings.urls), 1)]
    if not urls:
        return []
    kinds = frozenset(_parts(settings.events))
    if not kinds or kinds - {"change", "edit"}:
        raise InvalidInput(f"{_PREFIX}EVENTS", "must be change, edit, or both with a comma between")
    secrets = tuple(map(_decoded, _parts(settings.secret) or [""]))
    namespaces = frozenset(filter(None, map(str.strip, settings.namespaces.split(","))))
    return [Receiver(url, secrets, kinds, namespaces) for url in dict.fromkeys(urls)]


def _parts(text: str) -> list[str]:
    """A comma inside a URL's query is left alone."""
    text = text.replace(",http", " http") if "://" in text else text.replace(",", " ")
    return [part for word in text.split() if (part := word.rstrip(","))]


def _checked_url(url: str, number: int) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise InvalidInput(f"{_PREFIX}URLS", f"number {number} is not a URL like https://example.com/hook")


def _decoded(secret: str) -> bytes:
    try:
        decoded = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        decoded = b""
    if len(decoded) < _SHORTEST_SECRET_BYTES:
        how = "make one with: echo whsec_$(openssl rand -base64 32)"
        raise InvalidInput(
            f"{_PREFIX}SECRET", f"must be whsec_ and {_SHORTEST_SECRET_BYTES} or more bytes in base64; {how}"
        )
    return decoded
