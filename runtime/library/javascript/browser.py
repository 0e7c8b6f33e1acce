"""Names that exist only on the textbooks' web pages. Using one says so."""

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import define, native
from pywebppl.runtime.values.types import Host, Value


def _unsupported(name: str) -> WebPPLError:
    return WebPPLError(
        f"`{name}` needs a web browser, and is not supported",
        "Drawing and physics run only on the web pages that define them. For plots, use viz.",
    )


class _PageObject(Host):
    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def member(self, name: str) -> Value:
        raise _unsupported(f"{self.name}.{name}")


def _declare(name: str) -> None:
    @native(name)
    def refuse(*_: Value) -> None:
        """Not supported: it needs a web browser."""
        raise _unsupported(name)


for _name in "Draw", "loadImage", "alert":
    _declare(_name)
for _name in "physics", "document", "paper", "Box2D":
    define(_name, _PageObject(_name))
