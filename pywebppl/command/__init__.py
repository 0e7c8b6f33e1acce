"""The parts of the `pywebppl` command."""
