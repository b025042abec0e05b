"""Signed messages to the operator's receivers."""
