"""Settings: `RIPPLEWIRE_*` environment variables, with flags above them."""

import os
from datetime import tzinfo
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ripplewire_producers.errors import InvalidInput, Unavailable
from ripplewire_producers.home import REDIS_URL_FILE, announced_url, default_home
from ripplewire_producers.limits import BACKLOG_EVENTS
from ripplewire_producers.moments import time_zone

ENV_PREFIX = "RIPPLEWIRE_"


class Settings(BaseSettings):
    """Each one is described in docs/settings.md."""

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    home: Path = Field(default_factory=default_home)
    host: str = "127.0.0.1"
    port: int = Field(default=8765, ge=1, le=65535)
    timezone: str = "UTC"
    log_level: str = Field(default="info", pattern="(?i)^(debug|info|warning|error)$")

    redis_url: str | None = None
    database_url: str | None = None
    qdrant_url: str | None = None
    qdrant_api_key: str | None = None
    qdrant_collection: str = "ripplewire"

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    llm_url: str | None = None
    llm_model: str | None = None
    llm_api_key: str | None = None
    judge: str = Field(
        default="MoritzLaurer/deberta-v3-base-zeroshot-v2.0,MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
        pattern=r"[^\s,]",
    )
    tagger: str = "dslim/bert-base-NER"

    trusted_sources: str = ""
    trusted_confidence: float = Field(default=0.9, ge=0, le=1)

    strict: bool = False
    answer_concurrency: int = Field(default=32, ge=1)
    question_timeout: float = Field(default=300, gt=0)
    outage_patience: float = Field(default=180, ge=0)
    backlog_limit: int = Field(default=BACKLOG_EVENTS, ge=1)
    question_backlog_limit: int = Field(default=100_000, ge=1)
    retention_days: float = Field(default=90, gt=0)
    history_days: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        time_zone(name)
        return name

    @property
    def zone(self) -> tzinfo:
        return time_zone(self.timezone)

    @property
    def judges(self) -> list[str]:
        return _listed(self.judge)

    def publishes_above(self, source: str) -> float | None:
        """The confidence past which the source's proposals need no review. None unless it is trusted."""
        return self.trusted_confidence if source in _listed(self.trusted_sources) else None

    @property
    def ledger_url(self) -> str:
        return self.database_url or f"sqlite:///{self.home / 'ledger.db'}"

    @property
    def stream_url(self) -> str:
        """The configured Redis, else the private one of the `ripplewire up` that runs on this folder."""
        if url := self.redis_url or announced_url(REDIS_URL_FILE, self.home):
            return url
        raise Unavailable("there is no Redis to use: start `ripplewire up`, or set RIPPLEWIRE_REDIS_URL")

    def as_environment(self) -> dict[str, str]:
        """The variables that give a child process these settings. An empty one counts as unset."""
        return {ENV_PREFIX + name.upper(): "" if value is None else str(value) for name, value in self}


def _listed(setting: str) -> list[str]:
    return [part.strip() for part in setting.split(",") if part.strip()]


def keep_only_model_settings() -> None:
    """For a trial run: neither this process nor its children can then reach the user's stores or webhooks."""
    starts = ("LLM_", "ENCODER", "RERANKER", "JUDGE", "TAGGER", "ANSWER_CONCURRENCY", "QUESTION_TIMEOUT")
    kept = tuple(ENV_PREFIX + start for start in starts)
    for name in list(os.environ):
        if name.upper().startswith(ENV_PREFIX) and not name.upper().startswith(kept):
            del os.environ[name]


def load_settings(**flags: Any) -> Settings:
    """Flags that are None fall through to the environment."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        reason = getattr(first.get("ctx", {}).get("error"), "reason", first["msg"])
        if first["type"] == "extra_forbidden":
            raise InvalidInput(str(first["loc"][0]), "is not a setting") from None
        raise InvalidInput(ENV_PREFIX + str(first["loc"][0]).upper(), reason) from None
