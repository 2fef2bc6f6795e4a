"""Count tables in floats: the reference that a plain model's integers approximate."""

import struct
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.model import bag
from tinybayes.model.cells import Input
from tinybayes.train.plain.densities import Density
from tinybayes.train.sampling import row_weights
from tinybayes.train.statistics import class_sums, presence_logs, tally
from ubayes.learn.counts import MAX_SHIFT
from ubayes.learn.tally import BERNOULLI, CELLS, COMPLEMENT, DENSITY
from ubayes.text.bag import TEXT

# Stands in for no smoothing: an unseen value counts heavily against a class, but not endlessly.
LEAST_ALPHA = 2.0**-MAX_SHIFT
# A class taught to a density table has only a histogram, smoothed as if over this many bins.
TAUGHT_BINS = 8


@dataclass
class Table:
    """One input's bins or categories, then a cell that stays empty for a missing value."""

    inputs: list[Input]
    counts: np.ndarray  # cells by classes
    alpha: float
    # Smoothing is spread over the occupied cells, or over this many if that is more.
    vocabulary: int = 0
    rule: int = CELLS
    # What it adds to the BAGS section.
    bag_bytes: ClassVar[int] = 0

    def size(self, cell_bytes: int) -> int:
        return len(self.counts) * cell_bytes + sum(s.size for s in self.inputs) + self.bag_bytes

    def codes(self, rows: Dataset) -> np.ndarray:
        (spec,) = self.inputs
        return spec.encode(np.ascontiguousarray(rows.values[:, spec.column]))[0]

    def count(self, rows: Dataset) -> None:
        tally(self.codes(rows), rows.labels, rows.weights, self.counts)
        self.counts[-1] = 0

    def logs(self) -> np.ndarray:
        """Log-likelihoods, and 0 in a cell that no class has seen."""
        counts, alpha = self.counts, max(self.alpha, LEAST_ALPHA)
        seen = counts.any(axis=1, keepdims=True)
        if self.rule == COMPLEMENT:
            counts = counts.sum(axis=1, keepdims=True) - counts
        totals = counts.sum(axis=0) + alpha * max(seen.sum(), self.vocabulary, 1)
        return np.log((counts + alpha) / totals) * seen * (-1 if self.rule == COMPLEMENT else 1)

    def scores(self, rows: Dataset, class_rows: np.ndarray) -> np.ndarray:
        return self.logs()[self.codes(rows)]


class DensityTable(Table):
    """Bins that hold the counts that a fitted density expects of them."""

    def __init__(self, spec: Input, density: Density, alpha: float) -> None:
        counts = np.pad(density.shares(spec) * density.rows, ((0, 1), (0, 0)))
        alpha *= min(1, TAUGHT_BINS / (spec.top + 1))
        super().__init__([spec], counts, alpha, spec.top + 1, DENSITY)
        self.density = density

    def count(self, rows: Dataset) -> None:
        """The density already stands for the rows."""

    def scores(self, rows: Dataset, class_rows: np.ndarray) -> np.ndarray:
        return self.density.logs(rows.values[:, self.inputs[0].column])


@dataclass
class AmountsTable(Table):
    """Columns that hold counts: a cell for each."""

    # Values are multiplied by this power of two, which is below 1 only if scores could saturate.
    damping: float = 1.0
    steps: list[int] = field(default_factory=list)
    bag_bytes = 1

    def amounts(self, rows: Dataset) -> np.ndarray:
        values = rows.values[:, [spec.column for spec in self.inputs]].astype(float)
        return np.nan_to_num(values, posinf=0).clip(0) * self.damping

    def count(self, rows: Dataset) -> None:
        classes = self.counts.shape[1]
        self.counts += class_sums(self.amounts(rows), rows.labels, rows.weights, classes).T

    def scores(self, rows: Dataset, class_rows: np.ndarray) -> np.ndarray:
        return self.amounts(rows) @ self.logs()


@dataclass
class TextTable(Table):
    """Tokens, hashed to cells."""

    column: int = 0
    options: int = 0
    telling: int = 0
    bag_bytes = struct.calcsize(TEXT)

    def items(self, rows: Dataset) -> bag.Items:
        return bag.text_items(rows.texts[self.column], len(self.counts), self.options)

    def count(self, rows: Dataset) -> None:
        row, cells, _ = self.items(rows)
        tally(cells, rows.labels[row], row_weights(rows)[row], self.counts)

    def scores(self, rows: Dataset, class_rows: np.ndarray) -> np.ndarray:
        logs, absent = self.logs(), 0
        if self.rule == BERNOULLI:
            alpha, seen = max(self.alpha, LEAST_ALPHA), self.counts.any(axis=1, keepdims=True)
            lacking, having = presence_logs(self.counts, class_rows, alpha)
            logs, absent = having * seen, (lacking * seen).sum(axis=0)
        items = self.items(rows)
        if self.telling:
            live = logs[:, class_rows > 0]
            lags = (live.max(axis=1, keepdims=True) - live) * 1024
            items = bag.most_telling(items, lags.clip(0, 65535), 16, self.telling)
        return absent + bag.add_up(items, logs, len(rows))
