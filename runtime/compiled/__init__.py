"""The compiled general path: hot Python functions, the runtime's and the model's, as machine code.

The machine code works on CPython's own objects, so compiled and interpreted functions call each
other freely. `watch` starts the `engine`. `lowering` turns a function into instructions, which
`support` performs and profiles, until `specialising` translates them for LLVM. This is the subset
of Python that is taken.

Compiled: assignment, `if`, loops, `try`, `raise`, `assert`, closures, `*args`, calls, operators,
attributes, items, slices, displays and comprehensions.

Left to the interpreter, alone: f-strings, `import`, `del x[i]`, `**` in a call or a display, and a
generator that a builtin such as `sum` uses up. So is the callee of a call with keywords.

Left to it with the whole function: `with`, `match`, `yield`, `class`, `del x`, `**kwargs`, an inner
decorator, a lambda in a comprehension, and any other generator.

A compiled function has no frame, and its `except` does not set `sys.exc_info()`. Its numbers have
no identity for `is` to test. A function that it maps may not raise `StopIteration`, and its loops
do not notice a dictionary's keys change while their number stays. It takes these as constants: a
global of its module that no `global` statement names, or that is `Linkage.settled`; an attribute of
one of the runtime's classes; an entry of `Declarations`; and what a library function that it names
has captured, has as a default, or has as a callable attribute.
"""
