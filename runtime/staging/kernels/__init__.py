"""Scalar kernels: the graph as loops over flat memory, run as Python or as native code."""
