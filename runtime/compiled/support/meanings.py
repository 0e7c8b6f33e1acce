"""What an attribute's name means in a class is looked up once, and kept with the name."""

from pywebppl.runtime.compiled.support.cpython import FUNCTION, METHOD_IN_C, OBJECT, SLOT, c
from pywebppl.runtime.compiled.support.layout import (
    MANAGES_MORE,
    MEANING_BYTES,
    MEANINGS,
    Meaning,
    Name,
    Object,
    inlined,
    offset,
)
from pywebppl.runtime.compiled.support.operators import descends

OBJECT_SLOT, OPTIONAL_SLOT = 16, 6  # the `slot_kind` that `__slots__` declares, and one of C's
READ_ONLY = 1
NO_TAG = -1


@inlined
def meaning_of(name: Name, kind: Object) -> Meaning:
    meaning: Meaning = offset(name.meanings, (kind.tag & (MEANINGS - 1)) * MEANING_BYTES)
    return meaning


def learn(name: Name, kind: Object) -> Meaning:
    found = c._PyType_Lookup(kind, name.text)  # which gives the class a tag
    tag = kind.tag if kind.tag else NO_TAG
    meaning = meaning_of(name, kind)
    meaning.known_tag = tag
    meaning.slot_tag = NO_TAG
    meaning.method_tag = NO_TAG
    meaning.constant_tag = NO_TAG
    meaning.in_class = found
    if found and kind.on_get is OBJECT.on_get:
        if found.type is SLOT:
            slot = found.described
            is_plain = slot.slot_kind == OBJECT_SLOT or slot.slot_kind == OPTIONAL_SLOT
            if is_plain and slot.slot_flags <= READ_ONLY and descends(kind, found.contents):
                meaning.is_writable = int(not slot.slot_flags and kind.on_set is OBJECT.on_set)
                meaning.slot_tag = tag
                meaning.slot = slot.slot_offset
        elif not (kind.dict_offset or kind.flags & MANAGES_MORE):
            if found.type is FUNCTION or found.type is METHOD_IN_C:
                meaning.method_tag = tag
            elif not found.type.on_bind:
                meaning.constant_tag = tag
    return meaning


@inlined
def current_meaning(name: Name, kind: Object) -> Meaning:
    meaning = meaning_of(name, kind)
    return meaning if meaning.known_tag == kind.tag else learn(name, kind)
