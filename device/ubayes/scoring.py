"""Scores a row by walking the tables: levels, then codes, then cells, then a sum per class."""

from array import array

from ubayes import Model, module
from ubayes.format import (
    CATEGORY,
    EDGES,
    FAR,
    MISSING,
    SUBSET,
    input_fill,
    input_low,
    input_reach,
    input_records,
    input_top,
    value_at,
)
from ubayes.hot import I32, U8, U16, U32, Bytes, hot, inline, long_loops
from ubayes.internals import read_levels, row_types, same, word_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# A test passes if codes[FIRST] + SIGN * codes[SECOND] > VALUE. But if its SIGN is SUBSET, SECOND
# is a block of 16 codes, and VALUE has a bit for each.
FIRST, SECOND, SIGN, VALUE, TEST_WORDS = range(5)
SIGNS = (0, 1, -1, SUBSET)  # By a test's operation
BATCH = 17  # The most values of 4 bits whose sum fits a byte
LOW_NIBBLES = 0x0F0F0F0F


@inline
def is_off_grid(code: int, top: int) -> bool:
    """Whether a code is below 0 or above `top`, in one test."""
    return (top - code | code) < 0


@inline
def exceeds(number: int, bound: int) -> int:
    """1 if number > bound, else 0. The difference's sign spares a branch."""
    return bound - number >> 31 & 1


@inline
def with_bit(bits: int, bit: int) -> int:
    return bit + bits + bits


@inline
def encode(levels: I32, records: U16, edges: I32, count: int, codes: U32) -> int:
    """Turn levels into codes. Returns how many are missing, plus FAR if any is far out of range."""
    faults = slot = 0
    for j in range(count):
        level = levels[slot]
        top = input_top(records, j)
        reach = input_reach(records, j)
        code = level - input_low(records, j)
        if is_off_grid(code, top) or reach == EDGES:
            if level == MISSING or reach == CATEGORY:
                code = input_fill(records, j)
                faults += 1
            elif reach == EDGES:
                first = input_low(records, j)
                code = 0
                while code < top and edges[first + code + 1] <= level:
                    code += 1
                if not edges[first] <= level <= edges[first + top + 1]:
                    faults |= FAR
            else:
                excess = code - top
                if code < 0:
                    excess = 0 - code
                    top = 0
                if excess > input_top(records, j) + 1 << reach:
                    faults |= FAR
                code = top
        codes[j] = code
        slot += 1
    return faults


@inline
def locate_by_tests(codes: U32, depths: Bytes, tests: I32, tables: int, cells: U32) -> None:
    """Each test that passes is a 1 in the number of its table's cell."""
    start = end = t = 0
    while t < tables:
        cell = 0
        first = end
        depth = depths[t]
        end += depth * TEST_WORDS
        for at in range(first, end, TEST_WORDS):
            code = codes[tests[at + FIRST]]
            sign = tests[at + SIGN]
            if sign == SUBSET:
                mask = tests[at + VALUE] if code >> 4 == tests[at + SECOND] else 0
                cell = with_bit(cell, mask >> (code & 15) & 1)
            else:
                code += codes[tests[at + SECOND]] * sign
                cell = with_bit(cell, exceeds(code, tests[at + VALUE]))
        cells[t] = start + cell
        start += 1 << depth
        t += 1


@inline
def locate_by_codes(codes: U32, records: U16, tables: int, cells: U32) -> None:
    """Each input has a table, with a cell for each code and one for a missing value."""
    start = 0
    for t in range(tables):
        cells[t] = start + codes[t]
        start += input_top(records, t) + 2


@inline
def add_values(
    cells: U32, tables: int, table: U8, stride: int, bits: int, bias: U32, count: int, scores: U32
) -> None:
    """Give each of `count` classes its bias plus its value in every cell."""
    k = 0
    while k < count:
        total = bias[k]
        byte = k * bits >> 3
        for t in range(tables):
            total += value_at(table, cells[t] * stride + byte, bits)
        scores[k] = total
        k += 1


@inline
def add_nibbles(
    cells: U32, tables: int, table: U8, stride: int, bias: U32, count: int, scores: U32
) -> None:
    """The same for values of 4 bits, eight classes at a time. Each sum grows in a byte."""
    start = 0
    while start < tables or not start:  # With no table, a score is still the bias.
        end = start + BATCH if start + BATCH < tables else tables
        k = 0
        while k < count:
            evens = odds = 0
            byte = k >> 1
            for t in range(start, end):
                word = word_from(table, cells[t] * stride + byte)
                evens += word & LOW_NIBBLES
                odds += word >> 4 & LOW_NIBBLES
            last = k + 8 if k + 8 < count else count
            while k < last:
                scores[k] = (evens & 255) + (scores[k] if start else bias[k])
                evens, odds = odds, evens >> 8
                k += 1
        start += BATCH


@inline
def best_of(scores: U32, count: int) -> int:
    """The class with the highest score; of equals, the first."""
    best = top = 0
    for k in range(count):
        if scores[k] > top:
            best = k
            top = scores[k]
    return best


def test_words(tables: "list[list[tuple[int, int, int, int]]]") -> "array[int]":
    words = []
    for table in tables:
        for operation, first, second, value in table:
            words += [first, second, SIGNS[operation], value if operation == SUBSET else value - 1]
    return array("i", words)


def bind(model: Model) -> "Callable[[Any], int]":
    """Make a model's `score`."""
    decoded = module("checks", keep=False).check_structure(model)
    depths: Bytes = bytes(map(len, decoded))
    tests: I32 = test_words(decoded)
    inputs: int = len(model.codes)
    tables: int = len(model.cells)
    width: int = model.width
    has_tests: int = model.tested
    records: U16 = input_records(model)
    model.records = records  # A model that started blank learns its grids, in place.
    edges: I32 = model.numbers("EDGE", "i")
    levels: I32 = array("i", bytearray(4 * inputs))
    codes: U32 = model.codes
    cells: U32 = model.cells
    scores: U32 = model.scores
    bias: U32 = model.bias
    status: U32 = model.status
    table: U8 = model.table
    stride: int = model.stride
    bits: int = model.bits
    count: int = len(model.scores)
    work, convert, refine = model.work, model.convert, model.refine
    # A list gives its categories by name, which only Python can look up.
    types = row_types(array, CATEGORY not in [input_reach(records, j) for j in range(inputs)])

    @hot
    @long_loops
    def score(row: "Any") -> int:
        if not same(row, work):
            read_levels(row, width, types, convert, records, inputs, levels, 0)
            status[1] = encode(levels, records, edges, inputs, codes)
        if has_tests:
            locate_by_tests(codes, depths, tests, tables, cells)
        else:
            locate_by_codes(codes, records, tables, cells)
        if bits == 4:
            add_nibbles(cells, tables, table, stride, bias, count, scores)
        else:
            add_values(cells, tables, table, stride, bits, bias, count, scores)
        status[0] = best_of(scores, count)
        return int(refine()) if status[2] and not same(row, work) else status[0]

    return score
