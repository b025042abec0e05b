"""Plain chains that may leave the ledger, and the model's memory for the hops that it lacks."""
