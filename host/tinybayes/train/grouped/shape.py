"""How many tables, and how deep, suit the rows, the budget and the board's speed."""

from typing import NamedTuple

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.errors import BudgetError
from tinybayes.model.blueprint import cell_bytes, overhead_bytes
from tinybayes.model.cells import INPUT_BYTES, TEST_BYTES, Input
from tinybayes.settings import Settings

BITS = 4
MAX_INPUTS, MAX_TABLES = 255, 500
# Sizes: QUICK aims at twice the speed of a small forest, and FULL at a large one's accuracy.
# Each size after those, for budgets above the default, is four times the one before.
QUICK, FULL = 0, 1
FULL_BUDGET = 4096
FEW_ROWS = 1000
# Shallower tables are better than fewer than this, or fewer than there are classes.
ENOUGH_TABLES = 16
EVENT_DEPTH = 2
INPUTS_PART = 5  # Inputs get at most one byte in so many.
AMPLE_CELLS_PER_CLASS = 14

# What a generated kernel spends, in cycles of a Cortex-M0+, and what each size allows it.
TEST_CYCLES, TABLE_CYCLES, EIGHT_CLASSES_CYCLES = 15, 12, 22
INTEGER_CYCLES, FLOAT_CYCLES = 22, 45
QUICK_CYCLES, QUICK_CLASS_CYCLES, FULL_CYCLES = 1200, 70, 4500


class Shape(NamedTuple):
    tables: int
    depth: int
    inputs: int  # The most that the tests may read.


def sizes(rows: int, budget: int) -> list[int]:
    """The sizes worth trying. With few rows, a quick model could only win by luck."""
    larger = [FULL + n for n in (1, 2, 3) if budget > FULL_BUDGET * 4 ** (n - 1)]
    return [QUICK, FULL] if rows >= FEW_ROWS and not larger else [FULL, *larger]


def table_bytes(classes: int, depth: int) -> int:
    return 1 + depth * TEST_BYTES + (cell_bytes(classes, BITS) << depth)


def ample_bytes(columns: int, classes: int) -> int:
    """The tables share their cells among the columns, but inputs get only a part of the bytes."""
    cells = classes * AMPLE_CELLS_PER_CLASS * cell_bytes(classes, BITS)
    return max(INPUTS_PART * INPUT_BYTES * columns, cells)


def choose_shape(rows: Dataset, offered: list[Input], settings: Settings, size: int) -> Shape:
    count, classes = len(rows), len(rows.classes)

    room = settings.budget - overhead_bytes(rows.classes)
    room -= sum(spec.size - INPUT_BYTES for spec in offered)  # Their edges
    spare = room - table_bytes(classes, 1)
    if spare < INPUT_BYTES:
        raise BudgetError(settings.budget - spare + INPUT_BYTES)
    inputs = min(len(offered), MAX_INPUTS, max(1, spare // INPUTS_PART // INPUT_BYTES))
    # Few rows still get a full set of tables: lessons can fill cells, but cannot add tests.
    shallow = count < 300 and settings.budget < FULL_BUDGET // 2
    depth = 3 if shallow else 4 if count < 1500 else 5 if classes > 2 else 6
    if size == QUICK:
        cycles = QUICK_CYCLES + QUICK_CLASS_CYCLES * classes
        input_cycles = INTEGER_CYCLES if is_integral(rows.values) else FLOAT_CYCLES
        inputs = min(inputs, cycles // 3 // input_cycles)
        cycles -= inputs * input_cycles
        depth += 1
        enough = ENOUGH_TABLES // 2
    else:
        cycles = FULL_CYCLES * 4 ** (size - FULL)
        depth += size > FULL and count >= 1500
        enough = max(ENOUGH_TABLES, classes + 4)

    if settings.events:
        # An event's features are uncorrelated, and an event is rare: many small tables do best.
        depth, cycles, inputs = EVENT_DEPTH, 2 * FULL_CYCLES, min(len(rows.columns), MAX_INPUTS)
    room -= inputs * INPUT_BYTES
    # Tables of one test cannot see how inputs interact, so they are a last resort.
    while depth > 1 and room // table_bytes(classes, depth) < (enough if depth > 2 else 2):
        depth -= 1
    words = -(-(classes + settings.spare_classes) // 8)
    in_time = cycles // (TABLE_CYCLES + words * EIGHT_CLASSES_CYCLES + depth * TEST_CYCLES)
    useful = min(max(in_time, enough), max(count, 8), MAX_TABLES)
    return Shape(min(room // table_bytes(classes, depth), useful), depth, inputs)


def is_integral(values: np.ndarray) -> bool:
    return not np.any(np.floor(values) < values)
