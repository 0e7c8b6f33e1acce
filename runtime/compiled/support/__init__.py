"""What machine code calls to work on CPython's objects, in the low-level Python of `dialect`.

These functions are only ever compiled. Each does the usual case itself, and leaves the rest to
CPython. One that gives an `Object` gives a new reference, or `NULL` with an exception set; one that
gives an `int` gives -1 then. Arguments are borrowed, unless the docstring says that they are taken.
"""
