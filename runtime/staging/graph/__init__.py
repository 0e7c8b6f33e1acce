"""The model graph: numeric nodes over named axes, and what can be done to it."""
