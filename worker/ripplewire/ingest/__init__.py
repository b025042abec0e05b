"""From the Redis stream into the ledger."""
