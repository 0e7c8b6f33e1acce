"""Runs chains and sweeps on other cores and machines."""
