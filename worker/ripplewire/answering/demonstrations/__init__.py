"""Worked examples: built in, imported and generated."""
