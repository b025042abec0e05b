"""Failures that a user can act on. Each message is one clear line."""


class RipplewireError(Exception):
    """The base of every expected failure."""


class InvalidInput(RipplewireError, ValueError):
    """A value can never be accepted as it is. Retrying will not help."""

    def __init__(self, field: str | None, reason: str) -> None:
        super().__init__(f"{field}: {reason}" if field else reason)
        self.field = field
        self.reason = reason


class NotFound(RipplewireError, LookupError):
    """Nothing has that id."""


class Unavailable(RipplewireError):
    """A service did not answer. A later try may work."""


class BacklogFull(RipplewireError):
    """The stream holds as many unrecorded events as it may. Nothing of the refused batch was accepted."""

    retry_after_seconds = 1


class AmbiguousName(RipplewireError):
    """A name fits several ids. Each candidate has a `subject` and a `subject_id`."""

    def __init__(self, name: str, candidates: list[dict[str, str]]) -> None:
        ids = ", ".join(candidate["subject_id"] for candidate in candidates)
        super().__init__(f"{name!r} fits several ids ({ids}); choose one by its id")
        self.name = name
        self.candidates = candidates
