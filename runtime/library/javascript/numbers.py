"""Number methods."""
