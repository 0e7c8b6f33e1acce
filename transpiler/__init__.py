"""From source text to Python: front ends, the core form, analyses and emission."""
