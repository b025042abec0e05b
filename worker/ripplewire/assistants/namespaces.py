"""Assistants are often given only an address and a key."""

from collections.abc import Sequence

from ripplewire_producers.events import DEFAULT


def home_namespace(covered: Sequence[str] | None) -> str:
    """Where a request that names no namespace goes, given those that its key covers."""
    return DEFAULT if not covered or DEFAULT in covered else covered[0]
