"""The data folder, and the addresses that a running `ripplewire up` leaves in it."""

import os
from pathlib import Path

SERVER_URL_FILE = "server.url"
REDIS_URL_FILE = "redis.url"


def default_home() -> Path:
    if home := os.environ.get("RIPPLEWIRE_HOME"):
        return Path(home).expanduser().absolute()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "ripplewire"


def announced_url(file_name: str, home: Path | None = None) -> str | None:
    try:
        return ((home or default_home()) / file_name).read_text().strip() or None
    except OSError:
        return None
