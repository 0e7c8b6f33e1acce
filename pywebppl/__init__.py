"""Run WebPPL and Church programs in Python."""

__version__ = "0.1.0"
