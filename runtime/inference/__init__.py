"""General inference: it runs any model, one execution at a time."""
