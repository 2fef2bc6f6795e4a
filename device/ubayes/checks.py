"""Checks a model's structure before the scorer walks it, since viper checks no bounds.

A kernel needs none of this: it is used only for the very structure that it was generated from.
"""

from ubayes import Model, module, require
from ubayes.format import (
    DIFFERENCE,
    EDGES,
    LIMIT,
    SUBSET,
    SUM,
    depth_count,
    input_low,
    input_reach,
    input_records,
    input_top,
)

MOST_TABLES = 4096
EXPONENTS = range(-100, 99)


def check_structure(model: Model) -> "list[list[tuple[int, int, int, int]]]":
    """Returns the tests, as `format.tests` gives them."""
    format = module("format", keep=False)
    count, tables, tested = len(model.codes), len(model.cells), depth_count(model)
    section = model.read("TEST")
    depths = section[:tested]
    require(len(model.read("INPT")) == 8 * count, "INPT")
    require(len(section) == tested + 4 * sum(depths), "TEST")
    require(0 < min(depths) <= max(depths) <= 8 if tested else tables <= count, "TEST")
    records, edge_bytes = input_records(model), len(model.read("EDGE"))
    require(edge_bytes % 4 == 0, "EDGE")
    for j in range(count):
        if input_reach(records, j) == EDGES:
            first = input_low(records, j)
            require(0 <= first <= edge_bytes // 4 - input_top(records, j) - 2, "EDGE")
    inputs, tests = format.inputs(model), format.tests(model)
    for column, _, exponent, _, top, fill, edges in inputs:
        require(column < model.width and exponent in EXPONENTS, "INPT")
        require(tested or fill <= top + 1, "INPT")
        require(tuple(sorted(edges)) == edges and max(map(abs, edges + (0,))) <= LIMIT, "EDGE")
    for table in tests:
        for operation, first, second, value in table:
            least, most = -255 if operation == DIFFERENCE else 1, 511 if operation == SUM else 255
            is_sound = operation == SUBSET or second < count and least <= value <= most
            require(first < count and is_sound, "TEST")
    cells = sum(format.table_sizes(inputs, tests)[:tables])
    require(tables <= MOST_TABLES and cells <= model.size, "tables")
    return tests
