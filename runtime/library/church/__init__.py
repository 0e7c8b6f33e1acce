"""Church's names."""
