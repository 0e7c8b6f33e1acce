"""The core form that every front end lowers to: expressions only, names resolved, no assignment."""

from collections.abc import Iterable, Sequence
from typing import Literal, Protocol

from pywebppl.transpiler.source import Span


class Traits(Protocol):
    """What is known of a library function; `runtime.traits.Traits` explains each field."""

    samples: bool
    weighs: bool
    calls: int | None
    wraps: str | None
    returns: Literal["number", "boolean", "string"] | None
    mutates: bool
    fresh: bool
    pauses_at_once: bool
    fields: list[str] | None
    true_of: list[str] | None


class Library(Protocol):
    def traits_of(self, name: str) -> Traits | None: ...
    def method_traits(self, name: str) -> Traits | None: ...


class Environment:
    """What a front end may ask of the world outside one source, and what it has to tell."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.defined: dict[str, Variable] = {}  # by earlier sources, or from Python
        self.in_package = False  # its names may be defined again, but hardly ever are
        self.warnings: list[tuple[str, Span]] = []


class Variable:
    """One declaration. Front ends give the name; the analyses fill in the rest.

    A name that starts with `#` is the front end's own, and is never exported.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.python = ""
        self.value: Expr | None = None  # what it is bound to, where that is certain
        self.likely: Expr | None = None  # or else where that is all but certain
        self.kind: str | None = None
        self.used = False
        self.escapes = False  # used other than by calling it
        self.first_use: int | None = None  # the first binding of its `Let` that mentions it


class Expr:
    """An expression of the core form, with what the analysis has found out about it.

    `kind` is "number", "boolean", "string" or "any".

    `samples` says that it may make a choice, and `pauses` that the call itself may, not only its
    arguments.
    """

    span: Span
    kind: str | None = None
    samples = pauses = False

    def children(self) -> Iterable["Expr"]:
        return ()


class Const(Expr):
    """A number, boolean or string, or None for undefined."""

    def __init__(self, span: Span, value: float | bool | str | None) -> None:
        self.span, self.value = span, value


class Var(Expr):
    def __init__(self, span: Span, variable: Variable) -> None:
        self.span, self.variable = span, variable


class Global(Expr):
    """A name of the library, such as `flip` or `Math.exp`, or one that is not defined at all."""

    def __init__(self, span: Span, name: str) -> None:
        self.span, self.name = span, name


class Lambda(Expr):
    def __init__(
        self,
        span: Span,
        params: list[Variable],
        body: Expr,
        rest: Variable | None = None,
        name: str = "",
    ) -> None:
        self.span, self.params, self.body, self.rest, self.name = span, params, body, rest, name
        self.python = ""
        self.exact = False  # never called with more arguments than it has parameters

    def children(self) -> Iterable[Expr]:
        return (self.body,)


class Call(Expr):
    """To spread a list into a call, call the library's `apply`."""

    traits: Traits | None = None  # of a callee from the library

    def __init__(self, span: Span, callee: Expr, args: Sequence[Expr]) -> None:
        self.span, self.callee, self.args = span, callee, list(args)

    def children(self) -> Iterable[Expr]:
        return (self.callee, *self.args)


class Method(Expr):
    def __init__(self, span: Span, target: Expr, name: Expr, args: Sequence[Expr]) -> None:
        self.span, self.target, self.name, self.args = span, target, name, list(args)

    def children(self) -> Iterable[Expr]:
        return (self.target, self.name, *self.args)


class Op(Expr):
    """A function of `runtime.emitted` on its arguments, or one of the literals:

    `null`, `array` of its items, and `object` of alternating string keys and values.
    """

    of_object = False  # it gets a field whose name the program's own objects have

    def __init__(self, span: Span, name: str, *args: Expr) -> None:
        self.span, self.name, self.args = span, name, list(args)

    def children(self) -> Iterable[Expr]:
        return self.args


class If(Expr):
    def __init__(self, span: Span, test: Expr, then: Expr, otherwise: Expr) -> None:
        self.span, self.test, self.then, self.otherwise = span, test, then, otherwise

    def children(self) -> Iterable[Expr]:
        return (self.test, self.then, self.otherwise)


class Logic(Expr):
    """`left && right` if `conjunction`, else `left || right`."""

    def __init__(self, span: Span, conjunction: bool, left: Expr, right: Expr) -> None:
        self.span, self.conjunction, self.left, self.right = span, conjunction, left, right

    def children(self) -> Iterable[Expr]:
        return (self.left, self.right)


Binding = tuple[Variable | None, Expr]


class Let(Expr):
    """Bindings in order; one with no variable runs for its effect.

    A function in one binding may mention the variable of a later one.
    """

    def __init__(self, span: Span, bindings: list[Binding], body: Expr) -> None:
        self.span, self.bindings, self.body = span, bindings, body

    def children(self) -> Iterable[Expr]:
        return (*[value for _, value in self.bindings], self.body)
