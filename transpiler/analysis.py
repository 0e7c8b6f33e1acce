"""Finds each expression's type where that is certain, and whether it may make a random choice.

Both start from the best case and are widened until nothing changes, which handles recursion. A
worklist holds the expressions whose inputs have changed, so the time is linear in the program.

Types let emission use Python's operators. Only code that may sample gets continuations; a choice
that is missed here, as in a lodash callback or a field with a computed name, is still tracked at
run time, by replay.
"""

from collections import defaultdict
from typing import Any

from pywebppl.transpiler.core import (
    Call,
    Const,
    Expr,
    Global,
    If,
    Lambda,
    Let,
    Library,
    Logic,
    Method,
    Op,
    Traits,
    Var,
    Variable,
)

NUMBER, BOOLEAN, STRING, ANY = "number", "boolean", "string", "any"
MAX_SOURCES = 100  # places to follow a function back through, before it counts as unknown

# Ways to reach a function that mutates without naming it.
_HOLD_MUTATORS = frozenset({"_", "Object", "_.bind", "_.bindKey", "_.chain", "_.invokeMap"})
_BORROW_METHODS = frozenset({"apply", "bind", "call"})

CONSTANT_KINDS: dict[type, str] = {float: NUMBER, bool: BOOLEAN, str: STRING}
_OPERATOR_KINDS = {
    **dict.fromkeys("sub mul div mod power neg to_number bit_and bit_or bit_xor".split(), NUMBER),
    **dict.fromkeys("bit_not shift_left shift_right shift_right_unsigned".split(), NUMBER),
    **dict.fromkeys("lt le gt ge eq ne strict_eq strict_ne not_ has_key".split(), BOOLEAN),
    **dict.fromkeys(("type_of", "to_string"), STRING),
}


def _constant(expr: Expr) -> Any:
    return expr.value if type(expr) is Const else None


def join(a: str | None, b: str | None) -> str | None:
    return a if a == b or b is None else b if a is None else ANY


def operator_kind(op: Op) -> str | None:
    if op.name != "add":
        return _OPERATOR_KINDS.get(op.name, ANY)
    kinds = {arg.kind for arg in op.args}
    if STRING in kinds or None in kinds:
        return None if None in kinds else STRING
    return NUMBER if kinds <= {NUMBER, BOOLEAN} else ANY


class Analysis:
    """A data-flow analysis of types and random choices, solved with a worklist.

    may_mutate: the program has code that could change an array or object.
    """

    def __init__(self, program: Let, library: Library) -> None:
        self.library = library
        self.may_mutate = False
        self._traits: dict[str, Traits | None] = {}
        self._fields: dict[Any, list[Expr]] = {}
        self._arguments: dict[Variable, list[Expr]] = {}
        self._holders: dict[Variable, Variable] = {}
        self._bound_to: dict[Expr, list[Variable]] = defaultdict(list)
        self._parents: dict[Expr, list[Expr]] = defaultdict(list)
        self._readers: dict[Expr | Variable, set[Expr]] = defaultdict(set)
        self._worklist: dict[Expr, None] = {}
        self._current: Expr = program
        self.survey(program)
        self.visit(program)
        while self._worklist:
            batch, self._worklist = self._worklist, {}
            for expr in batch:
                self.update(expr)

    def survey(self, program: Let) -> None:
        """Finds what is ever written as each field of an object, or passed for each parameter."""
        pending: list[Expr] = [program]
        for expr in pending:
            pending += expr.children()
            if type(expr) is Op and expr.name == "object":
                for name, value in zip(expr.args[::2], expr.args[1::2], strict=True):
                    self._fields.setdefault(_constant(name), []).append(value)
            elif type(expr) is Call and type(expr.callee) is Var:
                holder = expr.callee.variable
                if type(holder.value) is Lambda:
                    holder.escapes |= len(expr.args) > len(holder.value.params)
                    for param, value in zip(holder.value.params, expr.args, strict=False):
                        self._holders[param] = holder
                        self._arguments.setdefault(param, []).append(value)

    def traits(self, callee: Expr) -> Traits | None:
        if type(callee) is not Global:
            return None
        if callee.name not in self._traits:
            traits = self._traits[callee.name] = self.library.traits_of(callee.name)
            self.may_mutate |= bool(traits and traits.mutates)
        return self._traits[callee.name]

    def visit(self, expr: Expr, holder: Variable | None = None) -> None:
        """The first pass, from the leaves up. `holder` is the variable that `expr` is bound to."""
        if holder:
            self._bound_to[expr].append(holder)
        if type(expr) is Lambda:
            self.function(expr, holder)
        elif type(expr) is Let:
            for variable, value in expr.bindings:
                self.visit_part(expr, value, variable)
            self.visit_part(expr, expr.body)
        elif type(expr) is Call and type(expr.callee) is Global and expr.callee.name == "error":
            for child in expr.children():  # whatever makes its message, the execution ends
                self.visit(child)
        else:
            for child in expr.children():
                if not (type(expr) is Op and expr.name == "on_fresh" and type(child) is Global):
                    self.visit_part(expr, child)
        self.update(expr)

    def visit_part(self, parent: Expr, part: Expr, holder: Variable | None = None) -> None:
        self.visit(part, holder)
        self._parents[part].append(parent)
        parent.samples |= part.samples

    def function(self, function: Lambda, holder: Variable | None) -> None:
        function.exact = holder is not None and not holder.escapes
        if not function.exact:
            for param in function.params:
                self.widen(param, ANY)
        if function.rest:
            self.widen(function.rest, ANY)
        self.visit(function.body)
        self.wake_readers(function.body)

    def update(self, expr: Expr) -> None:
        """Works out one expression from what is known so far, and passes any change on."""
        self._current = expr
        kind, expr.pauses = self.combine(expr)
        if kind != expr.kind:
            expr.kind = kind
            self.wake_readers(expr)
            for parent in self._parents.get(expr, ()):
                self._worklist[parent] = None
        for variable in self._bound_to.get(expr, ()):
            self.widen(variable, kind)
        if expr.pauses:
            self.mark_sampling(expr)

    def mark_sampling(self, expr: Expr) -> None:
        if not expr.samples:
            expr.samples = True
            self.wake_readers(expr)
            for parent in self._parents.get(expr, ()):
                self.mark_sampling(parent)

    def widen(self, variable: Variable, kind: str | None) -> None:
        if (kind := join(variable.kind, kind)) != variable.kind:
            variable.kind = kind
            self.wake_readers(variable)

    def depend_on(self, source: Expr | Variable) -> None:
        """The current expression must be updated whenever this variable or function body is."""
        self._readers[source].add(self._current)

    def wake_readers(self, source: Expr | Variable) -> None:
        for reader in self._readers.get(source, ()):
            self._worklist[reader] = None

    def combine(self, expr: Expr) -> tuple[str | None, bool]:
        """An expression's type, and whether it may pause."""
        if type(expr) is Const:
            return CONSTANT_KINDS.get(type(expr.value), ANY), False
        if type(expr) is Var:
            self.depend_on(expr.variable)
            return expr.variable.kind, False
        if type(expr) is Global:
            self.traits(expr)
            self.may_mutate |= expr.name in _HOLD_MUTATORS
            return ANY, False
        if type(expr) is Lambda:
            return ANY, False
        if type(expr) is Let:
            return expr.body.kind, False
        if type(expr) is If:
            return join(expr.then.kind, expr.otherwise.kind), False
        if type(expr) is Logic:
            return join(expr.left.kind, expr.right.kind), False
        if type(expr) is Call:
            return self.call(expr)
        if type(expr) is Method:
            name = expr.name.value if type(expr.name) is Const else None
            traits = self.library.method_traits(name) if isinstance(name, str) else None
            self.may_mutate |= name is None or bool(traits and traits.mutates)
            self.may_mutate |= name in _BORROW_METHODS and type(expr.target) is not Global
            return ANY, traits is None or self.native_samples(traits, [expr.target, *expr.args])
        assert type(expr) is Op
        expr.of_object = expr.name == "get" and _constant(expr.args[1]) in self._fields
        return operator_kind(expr), False

    def call(self, call: Call) -> tuple[str | None, bool]:
        callee = call.callee
        call.traits = traits = self.traits(callee)
        if traits:
            return traits.returns or ANY, self.native_samples(traits, call.args)
        function = callee.variable.value if type(callee) is Var else callee
        if type(function) is not Lambda:
            return ANY, self.may_sample(callee)
        for i, param in enumerate(function.params):
            self.widen(param, call.args[i].kind if i < len(call.args) else ANY)
        self.depend_on(function.body)
        return function.body.kind, function.body.samples

    def native_samples(self, traits: Traits, args: list[Expr]) -> bool:
        if traits.calls is not None and traits.calls < len(args):
            return traits.samples or self.may_sample(args[traits.calls])
        return traits.samples

    def may_sample(self, function: Expr) -> bool:
        """Whether calling the value of `function` may make a choice."""
        pending, seen = [function], {function}
        for expr in pending:
            sources = self.sources(expr)
            if sources is None or len(seen) > MAX_SOURCES:
                return True
            pending += [source for source in sources if source not in seen]
            seen.update(sources)
        return False

    def sources(self, function: Expr) -> list[Expr] | None:
        """The expressions that a function may come from; None if it may sample, or is unknown."""
        if type(function) is Lambda:
            self.depend_on(function.body)
            return None if function.body.samples else []
        if type(function) is Const or (type(function) is Op and function.name == "object"):
            return []  # one of lodash's shorthands
        if traits := self.traits(function):
            return None if traits.samples or traits.calls is not None else []
        if type(function) is Var:
            variable = function.variable
            if (holder := self._holders.get(variable)) and not holder.escapes:
                return self._arguments[variable]
            value = variable.value or variable.likely
            return [value] if value else None
        if type(function) is Op and function.name == "index" and type(function.args[0]) is Var:
            table = function.args[0].variable.value or function.args[0].variable.likely
            return table.args[1::2] if type(table) is Op and table.name == "object" else None
        if type(function) is Op and function.name == "get":
            return self._fields.get(_constant(function.args[1]))
        if type(function) is Let:
            return [function.body]
        if type(function) is If:
            return [function.then, function.otherwise]
        if type(function) is Logic:
            return [function.left, function.right]
        if type(function) is Call:
            callee = function.callee
            if (traits := self.traits(callee)) and traits.wraps and function.args:
                return function.args[:1] if traits.wraps == "same" else []
            maker = type(callee) is Var and (callee.variable.value or callee.variable.likely)
            if type(maker) is Lambda:
                return [maker.body]
        return None
