"""Array methods."""
