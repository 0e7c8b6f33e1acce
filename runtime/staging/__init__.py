"""Staged inference: it runs a model once on symbolic values, then works on the graph."""
