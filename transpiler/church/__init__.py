"""The Church front end."""
