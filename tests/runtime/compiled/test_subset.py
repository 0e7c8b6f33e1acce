"""The hot parts of the runtime stay within the Python that is compiled."""

import ast
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CellType, FunctionType

import pytest
from twins import defined

from pywebppl.runtime.compiled.definitions import OutsideSubset, in_module, own_nodes
from pywebppl.runtime.compiled.lowering.statements import lower
from pywebppl.runtime.compiled.watch import is_ours

RUNTIME = Path(__file__).parents[3] / "runtime"
HOT = """
addresses calls emitted recent run
values/{columns,convert,json,keys,members,objects,operators,ownership,properties,state,types}
values/tensor
library/{distributions,header,lists,memoise,probability,sorting,statistics,utilities}
library/javascript/{arrays,maths,numbers,objects,regexp,strings}
library/lodash/*
library/church/{choices,functions,lists,maths,memory,pairs,queries,strings}
distributions/{base,basic,continuous,counts,mixtures,multivariate,tables}
general/{addressed,chain,draws,enumeration,infer_cache,mh,particles,populations,resampling}
general/{stepper,trace,trail}
inference/methods/{enumeration,forward,mcmc,rejection,smc}
inference/results/samples
packages/{classes,emitted,exceptions}
"""
LISTED = Path(__file__).with_name("interpreted.txt").read_text("utf-8").splitlines()
COLD = dict(line.split(": ") for line in LISTED if not line.startswith("#"))


def hot_files():
    for entry in HOT.split():
        folder, _, names = entry.removesuffix("}").rpartition("{")
        for name in names.split(","):
            files = sorted(RUNTIME.glob(f"{folder}{name}.py"))
            assert files, f"there is no {folder}{name}.py"
            yield from [file.relative_to(RUNTIME).as_posix() for file in files]


def module_name(file):
    return "pywebppl.runtime." + file.removesuffix(".py").replace("/", ".").removesuffix(
        ".__init__"
    )


def complaint(function):
    try:
        lower(function)
    except OutsideSubset as outside:
        return str(outside)
    return None


@cache
def outside_the_subset(file):
    """For each such function's qualified name, the line that is the cause."""
    module, found = import_module(module_name(file)), {}
    for code in in_module(module.__file__, None).definitions:
        cells = tuple(CellType() for _ in code.co_freevars)
        if reason := complaint(FunctionType(code, vars(module), None, None, cells)):
            found[code.co_qualname.replace(".<locals>", "")] = reason
    return found


@pytest.mark.parametrize("file", [*hot_files()])
def test_a_hot_module_is_within_the_subset(file):
    cold = COLD.get(file, "").split()
    strays = [f"{why} (in {f})" for f, why in outside_the_subset(file).items() if f not in cold]
    assert not strays, "\n".join(strays)


def test_every_exception_is_still_needed():
    assert COLD.keys() <= {*hot_files()}
    listed = [(file, name) for file, names in COLD.items() for name in names.split()]
    assert [(file, name) for file, name in listed if name not in outside_the_subset(file)] == []


@pytest.mark.parametrize(
    "line", ["with a: pass", "del a", "a = (x for x in a)", "locals()", "[lambda: x for x in a]"]
)
def test_the_line_that_leaves_the_subset_is_named(line):
    assert complaint(defined(f"def f(a):\n    a()\n    {line}")).startswith("<example>:3: ")


NEEDS_FRAMES = {
    *("exc_info", "format_exc", "print_exc", "__context__"),  # the exception that is being handled
    *("_getframe", "currentframe", "extract_stack", "f_back", "tb_frame", "tb_next"),
}
KNOWS_OF_COMPILED_CALLS = {
    "errors.py current_position",
    "general/recursion/exploration.py _stack_depth",
}


def needs_frames(function):
    nodes = list(own_nodes(function))
    handled = {part for n in nodes if isinstance(n, ast.ExceptHandler) for part in ast.walk(n)}
    return any(
        getattr(node, "attr", getattr(node, "id", None)) in NEEDS_FRAMES
        or (isinstance(node, ast.Attribute) and ast.unparse(node) == "sys.exception")
        or (isinstance(node, ast.Raise) and not node.exc and node not in handled)
        for node in nodes
    )


def test_nothing_relies_on_the_frames_that_machine_code_lacks():
    """Any function may be called by machine code, so this holds for the cold ones too."""
    found = set()
    for path in RUNTIME.rglob("*.py"):
        file, text = path.relative_to(RUNTIME).as_posix(), path.read_text("utf-8")
        is_suspect = re.search(r"raise\s*($|#)|sys.exception|" + "|".join(NEEDS_FRAMES), text, re.M)
        if is_suspect and is_ours({"__name__": module_name(file)}):
            functions = [
                n for n in ast.walk(ast.parse(text)) if type(n) in (ast.FunctionDef, ast.Lambda)
            ]
            found |= {
                f"{file} {getattr(f, 'name', f.lineno)}" for f in functions if needs_frames(f)
            }
    assert found == KNOWS_OF_COMPILED_CALLS


def test_a_bare_raise_is_noticed_only_outside_an_except_clause():
    inside, outside = ast.parse("def f():\n try: g()\n except E: raise\ndef g(): raise").body
    assert needs_frames(outside) and not needs_frames(inside)
