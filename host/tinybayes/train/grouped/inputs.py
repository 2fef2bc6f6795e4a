"""Chooses how each column becomes a byte code."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.limits import SPARE_CATEGORIES
from tinybayes.model.cells import MIN_EXPONENT, Input
from tinybayes.train.grouped import edges

CODES = 256


class Spread(NamedTuple):
    """Where a numeric column's values lie."""

    span: tuple[float, float]  # Without tails so long that the rest would share a few codes.
    seen: tuple[float, float]
    median: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Spread":
        known = np.sort(values[np.isfinite(values)])
        known = known if len(known) else np.zeros(1)
        least, most = float(known[0]), float(known[-1])
        for tail in (len(known) // 20, len(known) // 200, 0):
            low, high = float(known[tail]), float(known[-1 - tail])
            if low < high:
                break
        span = max(least, 2 * low - high), min(most, 2 * high - low)
        return cls(span, (least, most), float(known[len(known) // 2]))

    def grid(self, column: int, exponent: int = MIN_EXPONENT) -> Input:
        """A grid with the span in its middle, and a code free at each end.

        It has all 256 codes, which the board clamps to fastest.
        """
        tight = Input.grid(column, self.span, self.seen, CODES - 2, exponent)
        low, step = tight.low - (CODES - 1 - tight.top) // 2, 2.0**tight.exponent
        whole = (low * step, (low + CODES - 1) * step)
        spec = Input.grid(column, whole, self.seen, CODES, tight.exponent)
        return replace(
            spec, fill=min(spec.top, max(0, int(self.median // 2.0**spec.exponent) - spec.low))
        )


def choose_inputs(rows: Dataset, budget: int) -> list[Input]:
    """An input for each numeric and categorical column."""
    inputs = []
    spreads = {}
    for j, column in enumerate(rows.columns):
        if column.kind == "categorical":
            count = min(len(column.categories) + SPARE_CATEGORIES, CODES - 1)
            inputs.append(Input.category(j, count))
        elif column.kind == "numeric":
            spreads[j] = Spread.of(rows.values[:, j])
    grids = [spread.grid(j) for j, spread in spreads.items()]
    # Columns of like range, such as a sensor's axes, share a step, so a difference is a true one.
    steps = Counter(spec.exponent for spec in grids)
    shared = max(steps, key=lambda exponent: steps[exponent] + steps[exponent - 1], default=0)
    for at, spec in enumerate(grids):
        if spec.exponent == shared - 1:
            grids[at] = spreads[spec.column].grid(spec.column, shared)
    for spec in edges.where_needed(grids, rows, budget):
        if tells_class(np.isnan(rows.values[:, spec.column]), rows.labels):
            spec = replace(spec, fill=spec.top)
        inputs.append(spec)
    return inputs


def tells_class(missing: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a value's absence depends on the class, so that tests should be able to see it."""
    share = missing.mean()
    if share in (0, 1):
        return False
    rows, absent = np.bincount(labels), np.bincount(labels, missing)
    chi_squared = ((absent - share * rows) ** 2 / np.maximum(rows, 1)).sum() / (share * (1 - share))
    freedom = len(rows) - 1
    return chi_squared > freedom + 4 * np.sqrt(2 * freedom)
