"""Entities and relations that are probably one. Nothing here changes the ledger."""
