"""Decisions: no I/O, the standard library only, Python 3.10."""
