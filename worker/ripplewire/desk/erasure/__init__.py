"""Removing an entity from every store: the one exception to append-only. `eraser.py` has the steps."""
