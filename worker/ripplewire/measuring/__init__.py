"""Benchmarks of speed, and evaluations of accuracy."""
