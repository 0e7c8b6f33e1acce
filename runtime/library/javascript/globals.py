"""Global functions."""
