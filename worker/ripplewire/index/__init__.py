"""Search by meaning: the encoder, the vector stores, and the indexer that follows the ledger."""
