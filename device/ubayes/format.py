"""The fields of INPT, EDGE and TEST, the sections that say how a row reaches its cells.

Hot code walks the inputs' records where they lie, through the inline readers here.
`docs/format.md` gives the layout, and `checks` holds a file to it.
"""

import struct

from ubayes.hot import U8, U16, inline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ubayes import Model

# An input's `reach`: below EDGES, how far a value may stray from its grid; else the input's kind.
EDGES = 14
CATEGORY = 15
AT_LEAST, SUM, DIFFERENCE, SUBSET = range(4)
EXPONENT_BIAS = 150  # That of a float32 whose mantissa is read as a whole number
LIMIT = 1 << 29  # Levels saturate here.
MISSING = LIMIT + 1  # In place of a level
FAR = 1 << 16  # In status[1], above the count of missing inputs.
LIVE = 1 << 28  # In the bias of each class that has rows, so that an empty class never wins.


@inline
def input_column(records: U16, j: int) -> int:
    return records[j << 2] & 4095


@inline
def input_reach(records: U16, j: int) -> int:
    return records[j << 2] >> 12


@inline
def input_scale(records: U16, j: int) -> int:
    """The exponent, plus EXPONENT_BIAS."""
    return records[(j << 2) + 1] & 255


@inline
def input_fill(records: U16, j: int) -> int:
    return records[(j << 2) + 1] >> 8


@inline
def input_top(records: U16, j: int) -> int:
    return records[(j << 2) + 2] & 255


@inline
def input_low(records: U16, j: int) -> int:
    """The level of code 0, or the place in EDGE of the input's first edge."""
    return (records[(j << 2) + 3] << 8 | records[(j << 2) + 2] >> 8) - (1 << 23)


@inline
def set_grid(records: U16, j: int, exponent: int, low: int) -> None:
    records[(j << 2) + 1] = input_fill(records, j) << 8 | exponent + EXPONENT_BIAS
    records[(j << 2) + 2] = (low & 255) << 8 | input_top(records, j)
    records[(j << 2) + 3] = low + (1 << 23) >> 8


@inline
def value_at(table: U8, byte: int, bits: int) -> int:
    """A table value of 8 or 16 bits."""
    return table[byte] if bits == 8 else table[byte + 1] << 8 | table[byte]


@inline
def input_records(model: "Model") -> U16:
    return model.numbers("INPT", "H")


@inline
def depth_count(model: "Model") -> int:
    """How many of TEST's bytes are tables' depths. The tests follow."""
    return len(model.cells) if model.tested else 0


def inputs(model: "Model") -> "list[tuple[int, int, int, int, int, int, tuple[int, ...]]]":
    """Each input's column, reach, exponent, low end, top code, fill code and edges."""
    records, all_edges = input_records(model), model.read("EDGE")
    result = []
    for j in range(len(model.codes)):
        reach, low, top = input_reach(records, j), input_low(records, j), input_top(records, j)
        edges = struct.unpack_from("<%di" % (top + 2), all_edges, 4 * low) if reach == EDGES else ()
        exponent = input_scale(records, j) - EXPONENT_BIAS
        fill = input_fill(records, j)
        result.append((input_column(records, j), reach, exponent, low, top, fill, edges))
    return result


def tests(model: "Model") -> "list[list[tuple[int, int, int, int]]]":
    """Each table's tests: operation, input, second input or block, and threshold or mask."""
    words = model.numbers("TEST", "I", depth_count(model))
    result = []
    at = 0
    for depth in model.read("TEST")[: depth_count(model)]:
        result.append([decode_test(words[i]) for i in range(at, at + depth)])
        at += depth
    return result


def decode_test(test: int) -> "tuple[int, int, int, int]":
    operation, first = test >> 8 & 3, test & 255
    if operation == SUBSET:
        return SUBSET, first, test >> 10 & 15, test >> 14 & 65535
    return operation, first, test >> 10 & 255, (test >> 18 & 1023) - 256


def table_sizes(inputs: "list[Any]", tests: "list[Any]") -> "list[int]":
    """With no tests, a table belongs to one input, and ends in a cell for a missing value."""
    return [1 << len(table) for table in tests] or [spec[4] + 2 for spec in inputs]


def starts(model: "Model") -> "list[int]":
    """The first cell of each table, then the end of the last one."""
    result = [0]
    for size in table_sizes(inputs(model), tests(model))[: len(model.cells)]:
        result.append(result[-1] + size)
    return result
