"""lodash."""
