"""Marks the loops that are compiled as viper for a board. Anywhere else they are plain Python.

A `@hot` function means the same both ways if it takes only `int` and the buffer types below, keeps
its numbers within ±2**30, stores nothing that its buffer cannot hold, and wraps the result of each
call in `int()`. It may use any whole-number constant with an upper-case name.

Nested in another function, it may use that one's variables as they are when it is defined. Those
annotated as `int` or as a buffer, which must keep its length, then cost nothing to pass.

An `@inline` function becomes a part of each function that calls it: a call costs a Pico 10 µs.
Give it a plain name for each buffer. It may use no global but constants and other inline functions,
and may not return from within a loop.

`@long_loops`, under `@hot`, makes a function's innermost `for` loops up to twice as fast. They may
take any positive step, but not `continue`. Set before a loop whatever is read after it, and do not
read after it an index that it has stepped.
"""

from array import array

Bytes = bytes  # A U8 that is only read
U8 = bytearray
U16 = I16 = U32 = I32 = array
ptr8 = ptr16 = ptr32 = None  # Viper's casts, for native code in `internals` alone

# The compiler sets these.
NATIVE = False
WORD = 4  # Bytes in the processor's machine word
BUILD = 0  # A checksum of the runtime's source


def hot(function):
    return function


def inline(function):
    return function


def long_loops(function):
    return function
