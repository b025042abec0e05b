"""Ripples: which answers an edit changed, and telling those who want to know."""
