"""A later process takes the runtime's specialised code, if all that it assumes is the same."""

import pytest

SCRIPT = """
from pywebppl.runtime.compiled import reviews, watch
from pywebppl.runtime.compiled.support.layout import Header
from pywebppl.runtime.costs import Ledger
Ledger.raises_bugs, reviews.MUCH_WORK = True, 0  # so that no clock matters
source = "def scaled(x): return {term} * SCALE\\ndef f(x): return scaled(x) + 1.0"
names = dict(__name__="pywebppl.runtime.example", SCALE={scale}, **{{watch.SOURCE: source}})
exec(compile(source, "<example>", "exec"), names)
watch.begin(watch.Linkage({{}}, []), 0)
engine, f, x = watch.engine, names["f"], {given}
listing, _ = engine.lower(f), engine.lower(names["scaled"])
f(x)
if not (was_stored := engine.load(listing)):
    engine.specialise(listing)
while engine.compile_one():
    pass
for _ in range({calls}):
    f(x)
listing.count_anew(1000)
print("stored" if was_stored else "new", f(x), "leaves" if listing[Header.work] else "stays")
"""


@pytest.fixture
def process(supported, python, request):
    """Whether its code is stored or new, what that gives, and whether it leaves through an exit."""

    def process(term="x", scale=2.0, given=10.0, calls=0):
        text = SCRIPT.format(term=term, scale=scale, given=given, calls=calls)
        text = text.replace("runtime.example", f"runtime.{request.node.name}")
        ended = python("-X", "faulthandler", "-c", text, env={"PYWEBPPL_COMPILE": "always"})
        assert (ended.status, ended.err) == (0, ""), ended.err
        return ended.out.strip()

    return process


def test_a_version_is_refused_if_what_it_has_inlined_differs(process):
    assert process() == "new 21.0 stays"
    assert process(scale=3.0) == "new 31.0 stays"
    assert process(term="-x") == "new -19.0 stays"
    assert process() == "stored 21.0 stays"


def test_a_version_for_another_class_is_right_and_is_then_replaced(process):
    """A list and a tuple have the same outline."""
    assert process("len(x)", given=[1]) == "new 3.0 stays"
    assert process("len(x)", given=(1, 2)) == "stored 5.0 leaves"
    assert process("len(x)", given=(1, 2), calls=5000) == "stored 5.0 stays"
