"""Numbers that may be floats, arrays, tape entries or graph nodes."""
