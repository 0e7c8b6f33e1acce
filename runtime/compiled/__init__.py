"""The compiled general path."""
