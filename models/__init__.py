"""The models that ship with pywebppl."""
