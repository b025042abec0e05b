"""Where webhooks go. Only the operator's settings and an admin name receivers."""

import base64
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
from pydantic_settings import BaseSettings, SettingsConfigDict

from ripplewire.settings import ENV_PREFIX
from ripplewire_producers.alerts import Format
from ripplewire_producers.errors import InvalidInput

_PREFIX = f"{ENV_PREFIX}WEBHOOK_"
_SHORTEST_SECRET_BYTES = 24
# The key of a receiver that an admin named is this and its name.
NAMED = "named:"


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
    kinds: frozenset[str]  # what it gets all of, with no subscription
    namespaces: frozenset[str]  # empty for all
    given_name: str | None = None  # None if it is from the settings
    format: Format = "json"

    @property
    def key(self) -> str:
        """What its messages are stored under."""
        return NAMED + self.given_name if self.given_name else sha256(self.url.encode()).hexdigest()[:16]

    @property
    def name(self) -> str:
        return self.given_name or self.host

    @property
    def host(self) -> str:
        """Safe to show: a URL's path and password are often secrets."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def serves(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces

    def wants(self, kind: str, namespace: str) -> bool:
        return kind in self.kinds and self.serves(namespace)


def configured_receivers(settings: WebhookSettings | None = None) -> list[Receiver]:
    settings = settings or WebhookSettings()
    urls = _parts(settings.urls)
    for number, url in enumerate(urls, 1):
        checked_url(url, f"{_PREFIX}URLS", f"number {number} ")
    if not urls:
        return []
    kinds = frozenset(_parts(settings.events))
    if not kinds or kinds - {"change", "edit"}:
        raise InvalidInput(f"{_PREFIX}EVENTS", "must be change, edit, or both with a comma between")
    secrets = decoded_secrets(settings.secret, f"{_PREFIX}SECRET")
    namespaces = frozenset(filter(None, map(str.strip, settings.namespaces.split(","))))
    return [Receiver(url, secrets, kinds, namespaces) for url in dict.fromkeys(urls)]


def _parts(text: str) -> list[str]:
    """A comma inside a URL's query is left alone."""
    text = text.replace(",http", " http") if "://" in text else text.replace(",", " ")
    return [part for word in text.split() if (part := word.rstrip(","))]


def checked_url(url: str, field: str, which: str = "") -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and httpx.URL(url).host:
            parts.hostname.encode("idna")  # An empty or overlong label would otherwise fail only on sending.
            return url
    except (ValueError, httpx.InvalidURL):
        pass
    raise InvalidInput(field, f"{which}is not a URL like https://example.com/hook")


def decoded_secrets(text: str, field: str) -> tuple[bytes, ...]:
    try:
        secrets = tuple(base64.b64decode(part.removeprefix("whsec_"), validate=True) for part in _parts(text))
    except ValueError:
        secrets = ()
    if min(map(len, secrets), default=0) < _SHORTEST_SECRET_BYTES:
        how = "make one with: echo whsec_$(openssl rand -base64 32)"
        raise InvalidInput(field, f"must be whsec_ and {_SHORTEST_SECRET_BYTES} or more bytes in base64; {how}")
    return secrets
