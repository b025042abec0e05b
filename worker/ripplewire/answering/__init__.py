"""Multi-hop answers over the ledger. Start at `engine.Engine`."""
