"""Rewrites a query's body: the result goes last, and equalities on random primitives are observed.

A continuous value never equals another by chance, so without this such a query accepts nothing.
"""

from collections.abc import Callable

from pywebppl.transpiler.church.builtins import PRIMITIVES
from pywebppl.transpiler.church.reader import Form, Group, Literal, Symbol, group
from pywebppl.transpiler.church.syntax import (
    QUERIES,
    Statement,
    dependants,
    malformed,
    mentions,
    walk,
)

EVIDENCE = ("condition", "factor", "condition-equal", "condition-repeat-equal")
_DEFAULTS = {"flip": (0.5,), "gaussian": (0.0, 1.0)}


class Evidence:
    """`is_builtin` says whether a name has its usual meaning in the place being rewritten."""

    def __init__(self, is_builtin: Callable[[str], bool]) -> None:
        self.is_builtin = is_builtin

    def arguments(self, form: Form, *heads: str) -> list[Form] | None:
        if type(form) is Group and form.head in heads and self.is_builtin(form.head):
            return form.items[1:]
        return None

    def conjuncts(self, test: Form) -> list[Form]:
        parts = self.arguments(test, "and", "no-proposals")
        return [test] if parts is None else [c for part in parts for c in self.conjuncts(part)]

    def sides(self, test: Form) -> list[tuple[Form, Form]]:
        match self.arguments(test, "=", "equal?"):
            case [left, right]:
                return [(left, right), (right, left)]
        return []

    def observed(self, choice: Form, value: Form) -> Form | None:
        """The call of a random primitive, with `value` as its outcome."""
        given = self.arguments(choice, *PRIMITIVES)
        if given is None:
            return None
        defaults = _DEFAULTS.get(choice.head, ())[len(given) :]
        given += [Literal(choice.span, default) for default in defaults]
        if len(given) != PRIMITIVES[choice.head]:
            return None
        return group(choice.span, choice.head, *given, value)

    def observation(self, test: Form) -> Form | None:
        return next(filter(None, [self.observed(*pair) for pair in self.sides(test)]), None)

    def observe_definition(self, test: Form, body: list[Statement]) -> bool:
        """Moves the value that a variable must equal into the primitive that defines it."""
        names = [statement.name for statement in body]
        for variable, value in self.sides(test):
            if variable.name and names.count(variable.name) == 1:
                at = names.index(variable.name)
                uses = {name: mentions(form) for name, form in body[:at] if name}
                too_late = dependants(filter(None, names[at:]), uses) | {"eval"}
                fixed = self.observed(body[at].value, value)
                if fixed and not mentions(value) & too_late:
                    body[at] = Statement(variable.name, fixed)
                    return True
        return False

    def query_body(self, query: Group, body: list[Statement]) -> list[Statement]:
        """The first expression that gives no evidence is the result; later ones are conditions."""
        result, rewritten = None, []
        tests: list[Form] = []
        for statement in body:
            name, form = statement
            stated = self.arguments(form, "condition")
            if name or (form.head in EVIDENCE and not (stated and len(stated) == 1)):
                rewritten.append(statement)
            elif stated or result:
                for test in self.conjuncts(stated[0] if stated else form):
                    tests.append(group(test.span, REQUIRE, test))
                    rewritten.append(Statement("", tests[-1]))
            else:
                result = statement
        if result is None:
            raise malformed(query.head, query)
        for required in tests:
            assert type(required) is Group
            test = required.items[1]
            if not self.observation(test) and self.observe_definition(test, rewritten):
                rewritten.remove(Statement("", required))
        return [*rewritten, result]


REQUIRE = "a condition"
"""The head of a query's conditions, which no definition can shadow."""


def gives_evidence(form: Form) -> bool:
    if type(form) is Group and form.head in PRIMITIVES:
        return len(form.items) > PRIMITIVES[form.head] + 1
    return form.name in EVIDENCE


def reach(form: Form) -> set[str]:
    """The names that `form` mentions outside its queries; `condition` stands for any evidence."""
    parts = list(walk(form, QUERIES))
    names = {part.name for part in parts if type(part) is Symbol}
    return names | {"condition"} if any(map(gives_evidence, parts)) else names


def weighing_names(program: list[Form]) -> set[str]:
    """The names whose use may weigh an execution, so that `and` and `or` must not skip it."""
    uses: dict[str, set[str]] = {}
    for form in program:
        for part in walk(form, ("quote",)):
            if type(part) is Group and part.head == "define" and len(part.items) > 2:
                if name := part.items[1].head or part.items[1].name:
                    if part.items[1].head or part.items[2].head in ("lambda", "mem", "DPmem"):
                        uses.setdefault(name, set()).update(reach(part))
    return dependants(["condition"], uses)
