"""Whether this Python is one whose objects `support.layout` describes."""

import sys
from importlib.util import find_spec


def is_supported() -> bool:
    is_known = sys.implementation.name == "cpython" and (3, 11) <= sys.version_info[:2] <= (3, 14)
    is_usual_build = object().__sizeof__() == 16 and not hasattr(sys, "gettotalrefcount")
    return is_known and is_usual_build and sys.byteorder == "little" and bool(find_spec("llvmlite"))
