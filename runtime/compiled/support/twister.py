"""Takes a number from the state of a `random.Random`, just as its method `random` would.

The generator is Matsumoto and Nishimura's Mersenne Twister (1998).
"""

from pywebppl.runtime.compiled.support.cpython import BUILTIN, RANDOM
from pywebppl.runtime.compiled.support.layout import Object, inlined, integer_at, offset
from pywebppl.runtime.compiled.support.operators import EXACT

WORDS = 624  # of its state


@inlined
def can_draw(method: Object) -> bool:
    return method.type is BUILTIN and method.builtin_method is RANDOM.described


@inlined
def word_at(state: Object, position: int) -> int:
    return integer_at(state.twister, position, 32) & ((1 << 32) - 1)


def twist(state: Object) -> None:
    for i in range(WORDS):
        y = (word_at(state, i) & (1 << 31)) | (word_at(state, (i + 1) % WORDS) & ((1 << 31) - 1))
        mixed = word_at(state, (i + 397) % WORDS) ^ (y >> 1) ^ (-(y & 1) & 0x9908B0DF)
        offset(state.twister, 4 * i).left = mixed
    state.words_used = 0


@inlined
def next_word(state: Object) -> int:
    if state.words_used >= WORDS:
        twist(state)
    y = word_at(state, state.words_used)
    state.words_used += 1
    y = y ^ (y >> 11)
    y = y ^ ((y << 7) & 0x9D2C5680)
    y = y ^ ((y << 15) & 0xEFC60000)
    return y ^ (y >> 18)


def uniform(method: Object) -> float:
    high = next_word(method.method_self) >> 5
    return float((high << 26) + (next_word(method.method_self) >> 6)) / EXACT
