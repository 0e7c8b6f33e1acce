"""Runs a model on symbolic values, which builds its graph."""
