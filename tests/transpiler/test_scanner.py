"""Our short cuts through esprima give the trees and the errors that it gives by itself."""

import random

import pytest

from pywebppl.transpiler.webppl.parser import ModelParser

# isort: split
from esprima.error_handler import Error
from esprima.objects import Object
from esprima.parser import Parser

PROGRAMS = [
    "var f = function(x, $y) { // it's\n\treturn [x, 'a', \"b\", 1, true, null] }\r\nf(1)\n++f",
    "a: for (var k in {x: y, z: 2.5}) { if (k) break a }\n/* c */ x = k ? `${k}` : (k) => k",
    "var {a, b: [c]} = o; [a, c] = [c, a]\nswitch (a) { case 1: async (x, y) => x }",
]
BITS = (
    "\r\n",
    "\r",
    "\n",
    "\u2028",
    "\xa0",
    "\t",
    *r"""// /* --> <!-- \ \u0041 é ' " } ) : 1""".split(),
)


def plain(syntax):
    if isinstance(syntax, list):
        return [plain(item) for item in syntax]
    if isinstance(syntax, Object):
        return {name: plain(part) for name, part in vars(syntax).items()}
    return syntax


def outcome(make_parser, text):
    try:
        parser = make_parser(text)
        parser.context.inFunctionBody = True
        return plain(parser.parseScript())
    except Error as error:
        return error.message, error.index
    except AssertionError as error:  # at some misplaced tokens
        return error.args


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_with_any_insertion_parses_as_in_esprima(program):
    chance = random.Random(0)
    places = [chance.randrange(len(program) + 1) for _ in range(300)]
    texts = [program[:at] + chance.choice(BITS) + program[at:] for at in places]
    assert outcome(ModelParser, program)["type"] == "Program"
    for text in program, *texts:
        expected = outcome(lambda text: Parser(text, options={"range": True}), text)
        assert outcome(ModelParser, text) == expected, text
