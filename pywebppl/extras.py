"""Imports the packages that only some users need."""

from importlib import import_module
from types import ModuleType

from pywebppl.runtime.errors import WebPPLError


class MissingExtra(WebPPLError, ImportError):
    pass


def need(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.replace("_", "-")
        raise MissingExtra(
            f"this needs {package}, which is not installed: run `pip install {package}`, "
            f'or `pip install ".[{extra}]"` in a clone of pywebppl'
        ) from error
