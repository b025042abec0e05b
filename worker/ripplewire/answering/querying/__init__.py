"""Typed queries, and running them at one ledger position. No model takes part."""
