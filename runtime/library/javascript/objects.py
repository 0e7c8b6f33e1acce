"""Methods of every value."""
