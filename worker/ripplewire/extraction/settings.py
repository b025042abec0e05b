"""The settings of text extraction, described in docs/text.md."""

from pydantic_settings import BaseSettings, SettingsConfigDict

from ripplewire.settings import ENV_PREFIX


class ExtractionSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    trusted_sources: str = ""

    @property
    def trusted(self) -> frozenset[str]:
        return frozenset(filter(None, map(str.strip, self.trusted_sources.split(","))))
