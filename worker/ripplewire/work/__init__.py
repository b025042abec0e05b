"""How processes share work: the leased queue, leases, marks, wake-ups and heartbeats."""
