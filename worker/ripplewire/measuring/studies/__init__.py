"""Measurements that are run as modules, with `python -m`."""
