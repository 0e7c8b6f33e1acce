"""Translates a Python function to LLVM's text form: a sequence of calls of `support`.

Each file's class adds to the one before: `instructions`, `variables`, `expressions`, `calls`,
`loops`, `statements`. `module` puts functions together.
"""
