"""JavaScript's built-in objects."""
