"""What a desk does to its ledger besides publishing: embargoes, erasure, and finding duplicates."""
