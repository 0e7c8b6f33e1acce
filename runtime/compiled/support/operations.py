"""What each instruction does, where it has no guess or that is wrong. `x` is its operands.

A test gives `UNBOUND` if it does not hold. `lowering` shows what each is used for.
"""

from pywebppl.runtime.compiled.support.calling import call, call_with_rest, interpret, tick
from pywebppl.runtime.compiled.support.cpython import (
    ADD,
    DICT,
    FUNCTION,
    GET_ATTRIBUTE,
    IN_PLACE,
    LIST,
    NEXT_KEY,
    NONE,
    OBJECT,
    PROPERTY,
    TRUE,
    UNBOUND,
    c,
)
from pywebppl.runtime.compiled.support.dictionaries import (
    blank_dict,
    first_value,
    new_dict,
    put,
    unfilled_record,
)
from pywebppl.runtime.compiled.support.errors import catch, forget_error, throw, undefined
from pywebppl.runtime.compiled.support.guesses import slot_of
from pywebppl.runtime.compiled.support.layout import (
    ATTRIBUTES,
    FIRST_SLOT,
    NULL,
    Object,
    Objects,
    Step,
    Thread,
    inlined,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import (
    blank_cell,
    blank_function,
    copy_items,
    new_tuple,
    unfilled_list,
)
from pywebppl.runtime.compiled.support.meanings import current_meaning
from pywebppl.runtime.compiled.support.memory import hold, release, release_any, replace, untie
from pywebppl.runtime.compiled.support.operators import arithmetic
from pywebppl.runtime.compiled.support.sequences import append, extend, sliced, unpack


@inlined
def none_unless_failed(status: int) -> Object:
    return NULL if status < 0 else NONE


@inlined
def held_outcome(status: int) -> Object:
    return NULL if status < 0 else hold(TRUE if status else UNBOUND)


def do_check(x: Objects, step: Step, thread: Thread) -> Object:
    return undefined(step.name.text, True)


def do_global(x: Objects, step: Step, thread: Thread) -> Object:
    found = c.PyDict_GetItemWithError(x[0].globals, step.name.text)
    return hold(found) if found else undefined(step.name.text, False)


def do_cell(x: Objects, step: Step, thread: Thread) -> Object:
    cell = blank_cell()
    if cell and step.count:
        cell.contents = hold(x[0])
    return cell


def do_contents(x: Objects, step: Step, thread: Thread) -> Object:
    return undefined(step.name.text, x[1] is TRUE)


def do_set_contents(x: Objects, step: Step, thread: Thread) -> Object:
    replace(offset(x[0], FIRST_SLOT), hold(x[1]))
    return NONE


def do_untie(x: Objects, step: Step, thread: Thread) -> Object:
    untie(x[0])
    return NONE


def do_function(x: Objects, step: Step, thread: Thread) -> Object:
    made = blank_function(x[0])
    if made:
        made.defaults = NULL if x[1] is NONE else hold(x[1])
        made.closure = NULL if x[2] is NONE else hold(x[2])
    return made


def do_attribute(x: Objects, step: Step, thread: Thread) -> Object:
    """A property's getter is called like any function, so that it too is counted and compiled."""
    found = current_meaning(step.name, x[0].type).in_class
    if not (
        found and found.type is PROPERTY and found.getter and x[0].type.on_get is OBJECT.on_get
    ):
        return c.PyObject_GetAttr(x[0], step.name.text)
    getter = hold(found.getter)
    result = call(getter, x, 1, thread)
    release(getter)
    return result


def do_attribute_or(x: Objects, step: Step, thread: Thread) -> Object:
    three = on_stack(3)
    three[0] = x[0]
    three[1] = step.name.text
    three[2] = x[1]
    return c.PyObject_Vectorcall(GET_ATTRIBUTE, three, 3, NULL)


def do_set_attribute(x: Objects, step: Step, thread: Thread) -> Object:
    place = slot_of(x[0], step)
    if not place:
        step.surprises += 1
        if x[0].type is FUNCTION and not current_meaning(step.name, FUNCTION).in_class:
            return none_unless_failed(set_on_function(x[0], step.name.text, x[1]))
        return none_unless_failed(c.PyObject_SetAttr(x[0], step.name.text, x[1]))
    replace(place, hold(x[1]))
    return NONE


def set_on_function(function: Object, name: Object, value: Object) -> int:
    if not function.attributes:
        made = blank_dict()
        if not made:
            return -1
        replace(offset(function, ATTRIBUTES), made)
    attributes = hold(function.attributes)
    status = put(attributes, name, value)
    release(attributes)
    return status


def do_item(x: Objects, step: Step, thread: Thread) -> Object:
    return c.PyObject_GetItem(x[0], x[1])


def do_set_item(x: Objects, step: Step, thread: Thread) -> Object:
    if x[0].type is DICT:
        return none_unless_failed(put(x[0], x[1], x[2]))
    return none_unless_failed(c.PyObject_SetItem(x[0], x[1], x[2]))


def do_slice(x: Objects, step: Step, thread: Thread) -> Object:
    return sliced(x[0], x[1], x[2], x[3])


def do_arithmetic(x: Objects, step: Step, thread: Thread) -> Object:
    if step.detail == ADD + IN_PLACE and x[0].type is LIST and x[1].type is LIST:
        return NULL if extend(x[0], x[1]) < 0 else hold(x[0])
    return arithmetic(step.detail, x[0], x[1])


def do_compare(x: Objects, step: Step, thread: Thread) -> Object:
    return c.PyObject_RichCompare(x[0], x[1], step.detail)


def do_if_true(x: Objects, step: Step, thread: Thread) -> Object:
    return held_outcome(c.PyObject_IsTrue(x[0]))


def do_if_holds(x: Objects, step: Step, thread: Thread) -> Object:
    result = do_compare(x, step, thread)
    status = c.PyObject_IsTrue(result) if result else -1
    release_any(result)
    return held_outcome(status)


def do_if_in(x: Objects, step: Step, thread: Thread) -> Object:
    return held_outcome(c.PySequence_Contains(x[1], x[0]))


def do_tuple(x: Objects, step: Step, thread: Thread) -> Object:
    return new_tuple(x, step.count)


def do_list(x: Objects, step: Step, thread: Thread) -> Object:
    made = unfilled_list(step.count)
    if made:
        copy_items(made.list_items, x, step.count)
    return made


def do_dict(x: Objects, step: Step, thread: Thread) -> Object:
    return new_dict(x, step.count)


def do_record(x: Objects, step: Step, thread: Thread) -> Object:
    made = unfilled_record(x[0])
    for i in range(step.count - 1 if made else 0):
        first_value(made)[2 * i] = hold(x[i + 1])
    return made


def do_append(x: Objects, step: Step, thread: Thread) -> Object:
    return none_unless_failed(append(x[0], x[1]))


def do_extend(x: Objects, step: Step, thread: Thread) -> Object:
    return none_unless_failed(extend(x[0], x[1]))


def do_unpack(x: Objects, step: Step, thread: Thread) -> Object:
    return unpack(x[0], step.detail)


def do_iterate(x: Objects, step: Step, thread: Thread) -> Object:
    return c.PyObject_GetIter(x[0])


def do_next(x: Objects, step: Step, thread: Thread) -> Object:
    if x[0].type is DICT:
        return c.PyObject_Vectorcall(NEXT_KEY, x, 3, NULL)
    found = c.PyIter_Next(x[0])
    return found if found or c.PyErr_Occurred() else hold(UNBOUND)


def do_loop(x: Objects, step: Step, thread: Thread) -> Object:
    return none_unless_failed(tick(thread))


def do_call(x: Objects, step: Step, thread: Thread) -> Object:
    return call(x[0], offset(x, 8), step.count - 1, thread)


def do_interpret(x: Objects, step: Step, thread: Thread) -> Object:
    return interpret(x[0], offset(x, 8), step.count - 1, thread)


def do_call_with_keywords(x: Objects, step: Step, thread: Thread) -> Object:
    names = x[step.count - 1]
    return c.PyObject_Vectorcall(x[0], offset(x, 8), step.count - 2 - names.size, names)


def do_call_with_rest(x: Objects, step: Step, thread: Thread) -> Object:
    rest = x[step.count - 1]
    return call_with_rest(x[0], offset(x, 8), step.count - 2, rest.tuple_items, rest.size, thread)


def do_call_method(x: Objects, step: Step, thread: Thread) -> Object:
    if x[0] is not UNBOUND:
        return call(x[0], offset(x, 16), step.count - 2, thread)
    meaning = current_meaning(step.name, x[1].type)
    if meaning.method_tag != x[1].type.tag:
        return c.PyObject_VectorcallMethod(step.name.text, offset(x, 8), step.count - 1, NULL)
    method = hold(meaning.in_class)
    result = call(method, offset(x, 8), step.count - 1, thread)
    release(method)
    return result


def do_throw(x: Objects, step: Step, thread: Thread) -> Object:
    throw(x[0])
    return do_propagate(x, step, thread)


def do_rethrow(x: Objects, step: Step, thread: Thread) -> Object:
    return do_throw(x, step, thread)


def do_propagate(x: Objects, step: Step, thread: Thread) -> Object:
    """The exception that no `except` clause has matched goes on."""
    nothing: Object = NULL
    return nothing


def do_catch(x: Objects, step: Step, thread: Thread) -> Object:
    return catch()


def do_forget(x: Objects, step: Step, thread: Thread) -> Object:
    forget_error(thread.state)
    return NONE
