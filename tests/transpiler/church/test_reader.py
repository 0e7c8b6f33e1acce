import pytest

from pywebppl.transpiler.church.reader import read
from pywebppl.transpiler.source import SourceError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1/4", 0.25),
        ("-.5e1", -5.0),
        ("+3", 3.0),
        ("#T", True),
        ("false", False),
        (r'"a\"b"', 'a"b'),
    ],
)
def test_literals(text, value):
    (form,) = read(text)
    assert form.value == value and type(form.value) is type(value)


@pytest.mark.parametrize("name", ["-", "...", "1st", "bag->prototype", "θ", ".<.", "a/b", "nan"])
def test_symbols(name):
    assert read(name)[0].name == name


def test_spans_cover_quotes_and_brackets():
    text = "; (\n(f '[a ,b])"
    (call,) = read(text)
    assert [text[slice(*item.span)] for item in call.items] == ["f", "'[a ,b]"]


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        ("(a)\n(b (c)", 4, "never closed"),
        ("(a))", 3, "closes nothing"),
        ("(a [b)]", 5, "meets an open"),
        ('(a "b)', 3, "string is never closed"),
        ("(a ')", 3, "nothing follows"),
        ("(f ‘a)", 3, "curly quote"),
        ("1/0", 0, "divides by zero"),
    ],
)
def test_an_error_points_at_its_character(text, at, message):
    with pytest.raises(SourceError, match=message) as caught:
        read(text)
    assert caught.value.span[0] == at
