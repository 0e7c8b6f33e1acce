"""Tensors, `T`, `ad` and `numeric`."""

from pywebppl.runtime.library.tensors import ad, creation, methods, operations  # noqa: F401
