"""Which definition a name means.

Code sees the latest definition above it. A function also sees those further down its body, and
those of a name that would otherwise mean something outside.
"""

from collections.abc import Iterator

from pywebppl.transpiler.core import Variable


class Scope:
    def __init__(self, parent: "Scope | None", is_function: bool = False) -> None:
        self.parent, self.is_function = parent, is_function
        self.bound: dict[str, Variable] = {}
        self.coming: dict[str, Variable] = {}  # the first definition of each name in the body
        self.defining_function = False  # the statement being lowered runs nothing yet

    def bind(self, name: str) -> Variable:
        variable = self.bound[name] = Variable(name)
        return variable

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def resolve(self, name: str, is_global: bool) -> Variable | None:
        later, delayed = None, False
        for scope in self.chain():
            if name in scope.bound:
                return scope.bound[name]
            if delayed and name in scope.coming:
                if scope.defining_function:
                    return scope.coming[name]
                later = later or scope.coming[name]
            delayed |= scope.is_function
        return None if is_global else later

    def names(self) -> list[str]:
        return list({name: None for s in self.chain() for name in (*s.bound, *s.coming)})
