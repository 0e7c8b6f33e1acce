"""Plots: `charts` describes them from a program's values; `text` and `vega` draw a description."""
