"""Benchmarks. Each runs Ripplewire and its baseline side by side, at the same durability, on servers of its own."""
