"""Lowers a Python function to a list of instructions on registers.

Each file's class adds to the one before: `instructions`, `variables`, `expressions`, `calls`,
`loops`, `statements`.
"""
