"""The append-only record of events, and what holds according to it."""
