"""`maxExecutions` keeps the executions that WebPPL keeps, under each strategy."""

import pytest
from helpers import evaluate

MODELS = {
    "uneven": """var a = categorical([0.2, 0.5, 0.3], ['a', 'b', 'c']);
      factor(a == 'b' ? -1 : 0);
      return a == 'c' ? a : a + (flip(0.7) ? 'x' + randomInteger(3) : 'y')""",
    "ties": "return '' + randomInteger(3) + (flip() ? randomInteger(2) : '')",
    "deadEnds": """var a = randomInteger(4), b = flip(0.4);
      condition(a != 2 || b);
      return a + (b ? 'x' : 'y')""",
}
# What the support gained in WebPPL 0.9.15, as `maxExecutions` went from 1 to 9. A dash is nothing.
GAINED = {
    ("uneven", "depthFirst"): "c by bx2 bx1 bx0 ay ax2 ax1 ax0",
    ("uneven", "breadthFirst"): "c ay by ax0 ax1 ax2 bx0 bx1 bx2",
    ("uneven", "likelyFirst"): "c ay by ax1 ax2 ax0 bx1 bx0 bx2",
    ("ties", "depthFirst"): "2 21 20 1 11 10 0 01 00",
    ("ties", "breadthFirst"): "0 1 2 00 01 10 11 20 21",
    ("ties", "likelyFirst"): "1 2 0 00 21 11 10 01 20",
    ("deadEnds", "depthFirst"): "3y 3x - 2x 1y 1x 0y 0x -",
    ("deadEnds", "breadthFirst"): "0x 0y 1x 1y 2x - 3x 3y -",
    ("deadEnds", "likelyFirst"): "0y 3y - 1y 1x 3x 2x 0x -",
}


@pytest.mark.parametrize("strategy", ["depthFirst", "breadthFirst", "likelyFirst", None])
@pytest.mark.parametrize("model", MODELS)
def test_the_first_executions_are_webppls(model, strategy):
    option = f", strategy: '{strategy}'" if strategy else ""
    supports = evaluate(f"""var model = function() {{ {MODELS[model]} }};
    map(n => Infer({{method: 'enumerate', maxExecutions: n{option}}}, model).support(),
      _.range(1, 10))""")
    gained = GAINED[model, strategy or "likelyFirst"].split()
    assert [*map(set, supports)] == [set(gained[:n]) - {"-"} for n in range(1, 10)]
