"""Decides each column's kind, and what table that kind needs."""

import math
from functools import partial

import numpy as np

from tinybayes.dataset import Column, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_CATEGORIES, SPARE_CATEGORIES
from tinybayes.model import bag
from tinybayes.model.cells import INPUT_BYTES, Input
from tinybayes.settings import PLAIN_KINDS, TEXT_FILTERS, Settings
from tinybayes.train.plain.binning import MAX_CODES, Sample
from tinybayes.train.plain.budget import Demand
from tinybayes.train.plain.densities import Density, choose_input
from tinybayes.train.plain.tables import AmountsTable, DensityTable, Table, TextTable
from ubayes.learn.tally import BERNOULLI, COMPLEMENT, MULTINOMIAL
from ubayes.text.bag import MAX_STEP, ONCE

BAG_RULES = {"multinomial": MULTINOMIAL, "complement": COMPLEMENT, "bernoulli": BERNOULLI}
SUITABLE = {"numeric": PLAIN_KINDS, "categorical": ("categorical",), "text": tuple(BAG_RULES)}
MANY_COLUMNS = 200
# With fewer cells than this, words yet to be taught would soon collide.
ROOMY_TEXT_CELLS = 1024
MAX_TEXT_CELLS = 1 << 18
# Below this total of a row's counts, 16-bit penalties stay clear of their limit.
MAX_ROW_AMOUNT = 1 << 15


def column_kinds(columns: tuple[Column, ...], settings: Settings) -> list[str]:
    """The model's kind wherever it suits the column's type, unless the column has its own."""
    names = {column.name for column in columns}
    for name in (*settings.column_kinds, *settings.edges):
        if name not in names:
            raise TinybayesError(f"there is no input column called {name!r}")
    kinds = []
    for column in columns:
        suitable = SUITABLE[column.kind]
        kind = settings.kind if settings.kind in suitable else suitable[0]
        kind = settings.column_kinds.get(column.name, kind)
        kind = "binned" if column.name in settings.edges else kind
        if kind not in suitable:
            raise TinybayesError(
                f"column {column.name!r} is {column.kind}, so it cannot be {kind}: "
                f"use {' or '.join(suitable)}"
            )
        kinds.append(kind)
    return kinds


class Planner:
    """Turns columns into demands. A table's cells include the one for a missing value."""

    def __init__(self, rows: Dataset, settings: Settings) -> None:
        self.rows, self.settings = rows, settings
        self.alpha = 1.0 if settings.alpha is None else settings.alpha

    def zeros(self, cells: int) -> np.ndarray:
        return np.zeros((cells, len(self.rows.classes)))

    def table(self, spec: Input, vocabulary: int) -> Table:
        return Table([spec], self.zeros(spec.top + 2), self.alpha, vocabulary)

    def refuse(self, sample: Sample, reason: str) -> TinybayesError:
        return TinybayesError(f"column {self.rows.columns[sample.column].name!r} {reason}")

    def fixed(self, sample: Sample, spec: Input, vocabulary: int) -> Demand:
        cells, rank = spec.top + 2, partial(sample.information, False)
        table = self.table(spec, vocabulary)
        return Demand(lambda *_: table, cells, cells, cells, cells, spec.size, 0, rank)

    def categorical(self, sample: Sample) -> Demand:
        column = self.rows.columns[sample.column]
        if column.kind == "numeric":
            if spec := sample.distinct():
                return self.fixed(sample, spec, 0)
            raise self.refuse(
                sample, "has too many different numbers to be categorical: use binned"
            )
        count = len(column.categories)
        if count > MAX_CATEGORIES:
            raise self.refuse(sample, f"has {count} categories, past the limit of {MAX_CATEGORIES}")
        least = max(count, 1) + 1
        most = min(count + SPARE_CATEGORIES * (1 if count else 8), MAX_CATEGORIES) + 1

        def make(cells: int, _: int) -> Table:
            return self.table(Input.category(sample.column, cells - 1), count)

        rank = partial(sample.information, True)
        return Demand(make, least, least, most, most, INPUT_BYTES, 0, rank)

    def bernoulli(self, sample: Sample) -> Demand:
        return self.fixed(sample, sample.above(self.settings.binarize), 2)

    def binned(self, sample: Sample) -> Demand:
        settings = self.settings
        edges = settings.edges.get(self.rows.columns[sample.column].name)
        if edges is not None:
            if not 0 < len(edges) < MAX_CODES or not (np.abs(edges) < 1e38).all():
                raise self.refuse(sample, f"needs from 1 to {MAX_CODES - 1} finite edges")
            if not len(sample.values):
                sample.seen = min(edges), max(edges)
            spec = sample.cut(edges)
            return self.fixed(sample, spec, spec.top + 1)
        bins = settings.bins or math.ceil(math.log2(len(sample.values) + 1)) + 1
        on_grid = settings.binning == "width" and not settings.bins
        if settings.binning == "mdl":
            bins = len(sample.mdl_edges(settings.bins or MAX_CODES)) + 1
        elif settings.binning == "quantile":
            bins = min(bins, len(sample.steps) + 1)
        elif on_grid:
            bins += bins // 2  # Its step is a power of two, so it uses from half its codes to all.

        def make(cells: int, _: int) -> Table:
            if on_grid:
                spec = sample.grid(cells - 1, sample.seen)
            else:
                cuts = {
                    "mdl": sample.mdl_edges,
                    "quantile": sample.quantiles,
                    "width": sample.widths,
                }
                spec = sample.cut(cuts[settings.binning](cells - 1))
            return self.table(spec, spec.top + 1)

        fair = bins if settings.bins or settings.binning == "mdl" else min(bins, 8)
        rank = partial(sample.information, False)
        return Demand(make, 5, fair + 1, bins + 1, bins + 1, INPUT_BYTES, 0 if on_grid else 4, rank)

    def density(self, sample: Sample, density: Density) -> Demand:
        def make(cells: int, cell_bytes: int) -> Table:
            spec = choose_input(density, sample, cells - 1, cell_bytes)
            return DensityTable(spec, density, self.alpha)

        most = self.settings.bins or 128
        if sample.integral or sample.seen[0] == sample.seen[1]:
            most = min(most, int(sample.seen[1] - sample.seen[0]) + 1)
        rank = partial(sample.information, False)
        # Over many columns the rounding of values adds up, and costs more than coarse bins do.
        fair = 5 if len(self.rows.columns) > MANY_COLUMNS else 13
        return Demand(make, 5, fair, 97, most + 1, INPUT_BYTES, 0, rank)

    def amount(self, sample: Sample, kind: str, damping: float) -> Demand:
        """A table of one cell, to be joined with the other columns of its kind."""
        if sample.seen[0] < 0:
            raise self.refuse(sample, f"has negative values, but {kind} takes counts")
        table = amounts_table(sample, kind, damping, self.alpha)
        rank = partial(sample.information, False)
        return Demand(lambda *_: table, 1, 1, 1, 1, table.size(0), 0, rank)

    def text(self, column: int, kind: str) -> Demand:
        options = ONCE * (kind == "bernoulli")
        options |= sum(
            1 << i for i, name in enumerate(TEXT_FILTERS) if name in self.settings.remove
        )
        words = len(np.unique(bag.tokenizer(options).hashes(self.rows.texts[column])[1]))
        share = sum(column.kind == "text" for column in self.rows.columns)
        most = min(max(ROOMY_TEXT_CELLS, 16 * words), MAX_TEXT_CELLS // share)

        def make(cells: int, _: int) -> Table:
            # Hashes are polynomials, which spread badly over an even number of cells.
            counts, telling = self.zeros(cells - 1 | 1), self.settings.telling
            return TextTable([], counts, self.alpha, 0, BAG_RULES[kind], column, options, telling)

        # Avoiding collisions is worth more than precision.
        fair, ample = max(16, words), max(16, 8 * words)
        return Demand(make, 16, fair, ample, most, TextTable.bag_bytes, 0, lambda: math.inf)


def amounts_table(sample: Sample, kind: str, damping: float, alpha: float) -> AmountsTable:
    finest = -8 - int(math.log2(damping))  # Amounts are in 256ths of a damped count.
    spec = sample.amounts(max(finest, 0) if sample.integral else finest)
    step = min(spec.exponent - finest, MAX_STEP)
    counts = np.zeros((1, sample.classes))
    return AmountsTable([spec], counts, alpha * damping, 1, BAG_RULES[kind], damping, [step])


def damping(greatest: np.ndarray, rows: np.ndarray) -> float:
    """The power of two that brings count columns within what a score can hold."""
    excess = max(
        greatest.max(initial=0) / (255 << MAX_STEP - 8),
        np.nan_to_num(rows, posinf=0).sum(axis=1, dtype=float).max(initial=0) / MAX_ROW_AMOUNT,
    )
    return 2.0 ** -math.ceil(math.log2(max(1, excess)))
