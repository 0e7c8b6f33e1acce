"""The less common names of inference. Each imports its machinery only when it is called."""

from pywebppl.runtime.library.learning import choices, methods, networks, parameters

__all__ = ["choices", "methods", "networks", "parameters"]
