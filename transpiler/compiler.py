"""The transpiler's front door: source text in, Python code out."""

import ast
from collections.abc import Callable, Iterable
from importlib import import_module
from types import CodeType
from typing import Literal, NamedTuple

from pywebppl.transpiler.analysis import ANY, Analysis
from pywebppl.transpiler.core import Environment, Lambda, Let, Library, Variable
from pywebppl.transpiler.emit.cps import Cps
from pywebppl.transpiler.emit.direct import Block, Direct, Module
from pywebppl.transpiler.emit.staged import Staged
from pywebppl.transpiler.naming import Names
from pywebppl.transpiler.source import Source, SourceError, Span

MAIN = "_main"

Mode = Literal["closed", "exported", "interactive"]
"""What may become of top-level names: nothing, use from outside, or that and redefinition."""

Version = tuple[CodeType, tuple[None, ...], list[int] | None]
"""A function's code, its defaults, and which of the direct version's cells it takes, if not all."""


class Unit(NamedTuple):
    """A compiled source. `code` defines the function `MAIN`, once `needs` are bound."""

    code: CodeType
    needs: dict[str, str]  # the library's name for each Python name
    may_mutate: bool
    warnings: list[tuple[str, Span]]


class Compiler:
    """Compiles the sources that share one Python module, and other versions of their functions."""

    def __init__(self, library: Library, reserved: Iterable[str], mode: Mode = "closed") -> None:
        self.environment, self.names, self.mode = Environment(library), Names(reserved), mode
        self._modules: dict[str, Module] = {}
        self.trees: list[tuple[CodeType, ast.Module]] = []  # for the runtime to compile further
        self.variables: set[str] = set()  # top-level ones, which only "interactive" may bind again
        self.mentions_guides = False
        self._versions: dict[tuple[str, str], Version | None] = {}

    def declare(self, name: str) -> str:
        """Makes room for a value from outside. Gives the Python name to bind it to."""
        variable = Variable(name)
        self._export(variable)
        variable.python = variable.python or self.names.fresh(name, self.names.taken)
        variable.kind = ANY
        self.environment.defined[name] = variable
        return variable.python

    def _is_awaited(self, name: str) -> bool:
        """Whether an earlier source, such as a package, uses a name that nothing has defined."""
        is_unknown = name in self.names.globals and name not in self.environment.defined
        return is_unknown and self.environment.library.traits_of(name) is None

    def _export(self, variable: Variable) -> None:
        """It may take over its name, also for the functions that were defined before it."""
        variable.used = variable.escapes = True
        if self.mode == "interactive":
            variable.kind = ANY
            if earlier := self.environment.defined.get(variable.name):
                variable.python = earlier.python
        if self._is_awaited(variable.name):
            variable.python = self.names.globals[variable.name]

    def _prepare(self, source: Source) -> tuple[Let, dict[str, str], bool]:
        environment = self.environment
        environment.warnings = []
        lower: Callable[[Source, Environment], Let]
        lower = import_module(f"{__package__}.{source.language}.lowering").lower
        program = lower(source, environment)
        declared = [v for v, _ in program.bindings if v and not v.name.startswith("#")]
        exported = [v for v in declared if self.mode != "closed" or self._is_awaited(v.name)]
        for variable in exported:
            self._export(variable)
        new = [variable for variable in declared if not variable.python]
        needs = {self.names.globals[name]: name for name in self.names.assign(program)}
        self.variables.update(variable.python for variable in new)
        for variable in exported:
            environment.defined[variable.name] = variable
            if self.mode == "interactive":
                variable.value = None
        return program, needs, Analysis(program, environment.library).may_mutate

    def compile(self, source: Source) -> Unit:
        known = len(self.names.functions)
        self.mentions_guides |= "guide" in source.text
        try:
            if source.language == "javascript":
                return self._compile_package_file(source)
            program, needs, may_mutate = self._prepare(source)
            module = Module(source, self.names.globals)
            main = _main(module, program)
            if names := list({v.python: None for v, _ in program.bindings if v}):
                main.body.insert(0, ast.Global(names, **module.nodes(program).at))
            code = self._code(main, source)
        except RecursionError:
            raise SourceError("this program is nested too deeply", (0, 1)) from None
        self._modules.update(dict.fromkeys(list(self.names.functions)[known:], module))
        return Unit(code, needs, may_mutate, self.environment.warnings)

    def _code(self, definition: ast.FunctionDef, source: Source) -> CodeType:
        tree = ast.Module([definition], [])
        self.trees.append((code := compile(tree, source.file, "exec"), tree))
        return code

    def _compile_package_file(self, source: Source) -> Unit:
        from pywebppl.transpiler.javascript.compiling import translate

        main, needs, may_mutate = translate(source, self.environment, self.names, MAIN)
        return Unit(self._code(main, source), needs, may_mutate, [])

    def has_versions(self, code: CodeType) -> bool:
        """A package's JavaScript runs only in direct style, like a function of the library."""
        return code.co_name in self._modules

    def listing(self, source: Source) -> tuple[str, dict[str, str], bool]:
        """Python to read, with the CPS version beside each function that may sample.

        Also gives what `Unit.needs` and `Unit.may_mutate` would.
        """
        program, needs, may_mutate = self._prepare(source)
        main = _main(Module(source, self.names.globals, _cps_companion), program)
        return ast.unparse(main), needs, may_mutate

    def core(self, source: Source) -> str:
        """The core form, to read."""
        from pywebppl.transpiler.printer import core_text

        return core_text(self._prepare(source)[0])

    def function(self, code: CodeType) -> Lambda | None:
        return self.names.functions.get(code.co_name)

    def source_of(self, name: str) -> Source:
        """The source of the function with that Python name."""
        return self._modules[name].source

    def version(self, code: CodeType, style: str) -> Version | None:
        """The "cps" or "staged" version of a function, compiled when first asked for."""
        key = code.co_name, style
        if key not in self._versions:
            function = self.function(code)
            needless = function is None or not self.has_versions(code)
            needless |= style == "cps" and function is not None and not function.body.samples
            self._versions[key] = None if needless else self._compile_version(code, style)
        return self._versions[key]

    def _compile_version(self, direct: CodeType, style: str) -> Version:
        function, module = self.names.functions[direct.co_name], self._modules[direct.co_name]
        nodes = module.nodes(function)
        emitter = Cps(module) if style == "cps" else Staged(module)
        definition = emitter.function(function, f"_{style}_{function.python}")
        outer = nodes.define("_outer", nodes.parameters(direct.co_freevars), [definition])
        code = self._code(outer, module.source)
        for _ in range(2):
            code = next(const for const in code.co_consts if isinstance(const, CodeType))
        cells = [direct.co_freevars.index(name) for name in code.co_freevars]
        same = code.co_freevars == direct.co_freevars
        return code, (None,) * len(function.params), None if same else cells


def _main(module: Module, program: Let) -> ast.FunctionDef:
    function = Lambda(program.span, [], program)
    function.exact = True
    return Direct(module).function(function, MAIN)


def _cps_companion(module: Module, function: Lambda) -> Block:
    if not function.body.samples:
        return []
    nodes, name = module.nodes(function), f"_cps_{function.python}"
    attach = nodes.call("attach_cps", nodes.name(function.python), nodes.name(name))
    return [Cps(module).function(function, name), nodes.run(attach)]
