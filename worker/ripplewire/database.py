"""The released migrations import their column types from here, and may never change."""

from ripplewire.storage.database import PlainText, SerialKey

__all__ = ["PlainText", "SerialKey"]
