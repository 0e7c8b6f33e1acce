"""The shapes of definitions and bodies, and which names they mention."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pywebppl.transpiler.church.reader import Form, Group, Symbol, group
from pywebppl.transpiler.source import SourceError

QUERIES = {
    "query": "(query definitions... result conditions...)",
    "rejection-query": "(rejection-query definitions... result conditions...)",
    "enumeration-query": "(enumeration-query definitions... result conditions...)",
    "mh-query": "(mh-query samples lag definitions... result conditions...)",
    "mh-query-scored": "(mh-query-scored samples lag definitions... result conditions...)",
    "conditional": "(conditional '(method) definitions... result conditions...)",
}
_USAGE = {
    "define": "(define name value) or (define (name parameters...) body...)",
    "lambda": "(lambda (parameters...) body...)",
    "if": "(if test then) or (if test then otherwise)",
    "cond": "(cond (test body...) ... (else body...))",
    "case": "(case value ((keys...) body...) ... (else body...))",
    "quote": "(quote form) or 'form",
    "quasiquote": "(quasiquote form) or `form",
    "unquote": "'(... ,value ...)",
    "unquote-splicing": "'(... ,@list ...)",
    "eval": "(eval expression)",
    **{name: f"({name} ((name value) ...) body...)" for name in ("let", "let*", "letrec")},
    **QUERIES,
}


def malformed(head: str, place: Form) -> SourceError:
    return SourceError(f"this {head} is malformed", place.span, f"Write {_USAGE[head]}.")


def operands(form: Group, least: int, most: int | None = None) -> list[Form]:
    found = form.items[1:]
    if len(found) < least or (most is not None and len(found) > most):
        raise malformed(form.head, form)
    return found


def name_of(form: Form) -> str:
    if not form.name or form.name == ".":
        raise SourceError("a name is needed here", form.span)
    return form.name


class Statement(NamedTuple):
    """A definition, or with no name an expression."""

    name: str
    value: Form


def statements(forms: Sequence[Form]) -> list[Statement]:
    found = []
    for form in forms:
        if type(form) is Group and form.head == "define":
            found.append(_definition(form))
        elif type(form) is Group and form.head == "begin" and _defines(form):
            found += statements(form.items[1:])
        else:
            found.append(Statement("", form))
    return found


def _defines(form: Group) -> bool:
    return any(item.head == "define" for item in form.items)


def _definition(form: Group) -> Statement:
    target, *body = operands(form, 2)
    if type(target) is Group and target.items:
        parameters = Group(target.span, target.items[1:])
        return Statement(name_of(target.items[0]), group(form.span, "lambda", parameters, *body))
    if len(body) > 1:
        raise malformed("define", form)
    return Statement(name_of(target), body[0])


def walk(form: Form, skipping: Iterable[str] = ()) -> Iterator[Form]:
    pending = [form]
    while pending:
        yield (form := pending.pop())
        if type(form) is Group and form.head not in skipping:
            pending += form.items


def mentions(form: Form) -> set[str]:
    return {part.name for part in walk(form) if type(part) is Symbol}


def dependants(names: Iterable[str], uses: dict[str, set[str]]) -> set[str]:
    """`names`, and each name in `uses` that leads to one of them."""
    found = set(names)
    while more := [name for name, used in uses.items() if name not in found and used & found]:
        found.update(more)
    return found
