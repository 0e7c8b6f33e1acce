"""Fetches objects into the processor's cache, many at a time.

A paused execution is some twenty small objects, each found through the one before. Among thousands
of particles, waiting for those one by one would take longer than running the model does.
"""

from pywebppl.runtime.compiled.support.cpython import CELL, FUNCTION, TUPLE
from pywebppl.runtime.compiled.support.layout import (
    DEFAULTS,
    FIRST_SLOT,
    LONGEST_POOLED,
    NULL,
    Object,
    Objects,
    inlined,
    offset,
    on_stack,
    prefetch,
)
from pywebppl.runtime.compiled.support.memory import pool_of

MOST_OBJECTS, OBJECTS_AN_ITEM = 2048, 64
SHARED = 200  # references, from which an object is likely to be in the cache already


@inlined
def enqueue(queue: Objects, end: int, parts: Objects, count: int) -> int:
    for i in range(count if count <= LONGEST_POOLED else 0):
        prefetch(parts[i])
        prefetch(offset(parts[i], 64))
        queue[end] = parts[i]
        end += int(parts[i] is not NULL)
    return end


@inlined
def enqueue_parts(queue: Objects, end: int, x: Object) -> int:
    if x.type is TUPLE:
        return enqueue(queue, end, x.tuple_items, x.size)
    if x.type is FUNCTION:
        prefetch(offset(x, 128))
        return enqueue(queue, end, offset(x, DEFAULTS), 3)
    if x.type is CELL or pool_of(x.type).owner is x.type:
        return enqueue(queue, end, offset(x, FIRST_SLOT), (x.type.instance_size >> 3) - 2)
    return end


def fetch(items: Object) -> None:
    """Breadth first, from the items of a list."""
    queue = on_stack(MOST_OBJECTS + LONGEST_POOLED)
    most = items.size * OBJECTS_AN_ITEM
    end = 0
    at = 0
    while at < items.size and end < MOST_OBJECTS:
        end = enqueue(queue, end, offset(items.list_items, 8 * at), 1)
        at += 1
    at = 0
    while at < end and end < most and end < MOST_OBJECTS:
        end = enqueue_parts(queue, end, queue[at]) if queue[at].refs < SHARED else end
        at += 1
