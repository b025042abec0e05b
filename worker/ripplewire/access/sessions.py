"""Browser sessions. The cookie holds a token that stands for a key, so the key itself is never stored in a browser."""

from sqlalchemy import delete, insert, select

from ripplewire.access.keys import digest_of, new_secret
from ripplewire.access.tables import sessions
from ripplewire.storage.database import Database
from ripplewire_producers.moments import SECOND, now_micros

SESSION_SECONDS = 7 * 86_400


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(self, key_name: str) -> str:
        """Returns the token."""
        token, now = new_secret(), now_micros()
        row = {"digest": digest_of(token), "key_name": key_name, "expires_at": now + SESSION_SECONDS * SECOND}
        with self._database.write(lock="ripplewire.sessions") as connection:
            connection.execute(delete(sessions).where(sessions.c.expires_at < now))
            connection.execute(insert(sessions), row)
        return token

    def key_name(self, token: str) -> str | None:
        is_open = (sessions.c.digest == digest_of(token), sessions.c.expires_at > now_micros())
        name: str | None = self._database.value(select(sessions.c.key_name).where(*is_open))
        return name

    def close(self, token: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(sessions).where(sessions.c.digest == digest_of(token)))
