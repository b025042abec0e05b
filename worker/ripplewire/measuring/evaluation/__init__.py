"""Benchmarks, run through the same engine that the workers use. Start at `run.evaluate` or `run.evaluate_set`."""
