"""The calls that an exception has passed through, whether they were interpreted or compiled."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from types import CellType, FrameType, FunctionType, TracebackType
from typing import Any, NamedTuple

Site = tuple[str, int, int, int, int]
"""A file, and the line and column at which an expression starts and ends."""

UNBOUND = object()  # in place of a value that is not there

compiled_site: Callable[[], tuple[Site, Callable[[FrameType], bool]] | None] = type(None)
"""Where the model's innermost compiled call is now, and a test for the frame that it is under."""


class CompiledFrame:
    """A call of machine code, with those attributes of Python's frames that a report reads."""

    def __init__(self, site: Site, names: tuple[str, ...], registers: list[Any]) -> None:
        self.site, self.names, self.registers = site, names, registers
        self.function: FunctionType = registers[0]
        self.f_code, self.f_globals = self.function.__code__, self.function.__globals__

    @cached_property
    def f_locals(self) -> dict[str, Any]:
        registers = zip(self.names, self.registers, strict=True)
        found = {name: x for name, x in registers if name.isidentifier()}
        found.update(zip(self.f_code.co_freevars, self.function.__closure__ or (), strict=True))
        values = {
            name: x for name, x in found.items() if x is not UNBOUND and type(x) is not CellType
        }
        for name, cell in found.items():
            if type(cell) is CellType:
                with suppress(ValueError):  # not yet bound
                    values[name] = cell.cell_contents
        return values


Frame = FrameType | CompiledFrame


class Passage(NamedTuple):
    """A frame, and the line and the instruction that the exception came from."""

    frame: Frame
    line: int
    offset: int

    @property
    def instruction(self) -> int:
        if isinstance(self.frame, FrameType):
            return self.offset
        _, line, column, end_line, end_column = self.frame.site
        positions = enumerate(self.frame.f_code.co_positions())
        return 2 * max(
            [0, *[i for i, at in positions if at == (line, end_line, column, end_column)]]
        )


def note_passage(error: BaseException, *call: Any) -> None:
    """Adds a compiled call to a traceback, as a frame of this function. See `CompiledFrame`."""
    error.__traceback__ = TracebackType(error.__traceback__, sys._getframe(), 0, 1)
    del error


def passages(error: BaseException) -> Iterator[Passage]:
    """Outermost first."""
    entry = error.__traceback__
    while entry is not None:
        frame: Frame = entry.tb_frame
        if frame.f_code is note_passage.__code__:
            frame = CompiledFrame(*frame.f_locals["call"])
        line = frame.site[1] if isinstance(frame, CompiledFrame) else entry.tb_lineno
        yield Passage(frame, line, entry.tb_lasti)
        entry = entry.tb_next


def undefined(name: str, is_local: bool) -> NameError:
    """The error for a variable of compiled code that has no value."""
    message = f"name '{name}' is not defined"
    return UnboundLocalError(message) if is_local else NameError(message, name=name)
