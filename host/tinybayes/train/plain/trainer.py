"""Fits a plain model: surveys the rows, lays out the tables, counts, and quantizes."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tinybayes import wording
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError, check_range
from tinybayes.model import Model, bag
from tinybayes.model.blueprint import Blueprint, cell_bytes, check_names, overhead_bytes
from tinybayes.model.cells import INPUT_BYTES
from tinybayes.settings import BINNINGS, TEXT_FILTERS, VARIANCES, Settings
from tinybayes.train import sampling
from tinybayes.train.fit import Fit
from tinybayes.train.plain import densities, state
from tinybayes.train.plain.binning import MAX_CODES, Sample
from tinybayes.train.plain.budget import Demand, allocate
from tinybayes.train.plain.columns import Planner, column_kinds, damping
from tinybayes.train.plain.tables import AmountsTable, Table, TextTable
from tinybayes.train.priors import prior_shares
from tinybayes.train.statistics import Moments

BLOCK_VALUES = 1 << 18
# Bins and kernels are chosen from a sample; counts and moments take every row.
SAMPLE_ROWS = 50_000
SAMPLE_VALUES = 2_000_000
GAUSSIAN_SAMPLE_ROWS = 10_000  # It takes only the span of its grid from them.
BAGS_HEADER_BYTES = 6
# Units of score in two bits of log-probability, by the bits of a value.
SCALES = {16: 2048, 8: 24, 4: 3}
AMPLE_CELLS = 13  # For a column
EM_ROUNDS = 10
# A class this much less likely than the best gets no share of an unlabelled row.
EM_LEAST_SHARE = 0.02


@dataclass
class FloatModel:
    tables: list[Table]
    bits: int
    class_rows: np.ndarray
    # None if they follow the rows, even those yet to be learned.
    priors: np.ndarray | None

    def scores(self, rows: Dataset) -> np.ndarray:
        shares = self.class_rows if self.priors is None else self.priors * (self.class_rows > 0)
        with np.errstate(divide="ignore"):
            scores = np.tile(np.log(shares / shares.sum()), (len(rows), 1))
        for block in block_slices(rows):
            part = rows.take(block)
            for table in self.tables:
                scores[block] += table.scores(part, self.class_rows)
        return scores


def fit(dataset: Dataset, settings: Settings) -> Fit:
    """A model of one of the plain kinds, within `settings.budget`."""
    check_settings(settings)
    check_names(dataset.columns, dataset.classes)
    model = fit_floats(dataset, settings)
    if settings.em and (dataset.labels == UNLABELLED).any():
        model = expect_and_maximize(model, dataset, settings)
    kinds = Counter(column_kinds(dataset.columns, settings))
    named = ", ".join(f"{kind} ({wording.counted(n, 'column')})" for kind, n in kinds.most_common())
    description = f"{next(iter(kinds)) if len(kinds) == 1 else named}: {model.bits} bits per value"
    column_bytes = INPUT_BYTES + AMPLE_CELLS * cell_bytes(len(dataset.classes), 4)
    blueprint, ample = quantize(model, dataset, settings), len(dataset.columns) * column_bytes
    return Fit(blueprint, model.scores, description, ample, used_unlabelled=settings.em)


def check_settings(settings: Settings) -> None:
    check_range("alpha", settings.alpha or 0, 0, 1000)
    check_range("bins", 2 if settings.bins is None else settings.bins, 2, MAX_CODES)
    check_range("telling", settings.telling, 0, 255)
    check_range("binarize", settings.binarize, -1e38, 1e38)
    choices = [(settings.variance, VARIANCES), (settings.binning, BINNINGS)]
    for choice, allowed in choices + [(name, TEXT_FILTERS) for name in settings.remove]:
        if choice not in allowed:
            raise TinybayesError(f"{choice!r} is not one of {', '.join(allowed)}")


def block_slices(rows: Dataset) -> Iterator[slice]:
    step = max(256, BLOCK_VALUES // max(8, len(rows.columns), len(rows.classes)))
    return (slice(at, at + step) for at in range(0, len(rows), step))


def labelled_blocks(dataset: Dataset) -> Iterator[Dataset]:
    for block in block_slices(dataset):
        rows = dataset.take(block)
        weights = sampling.row_weights(rows)
        if not ((weights >= 0) & (weights < np.inf)).all():
            raise TinybayesError("row weights must be finite and not negative")
        kept = (rows.labels != UNLABELLED) & (weights > 0)
        yield rows if kept.all() else rows.take(kept)


def fit_floats(dataset: Dataset, settings: Settings) -> FloatModel:
    classes = len(dataset.classes)
    kinds = column_kinds(dataset.columns, settings)
    class_rows, demands = plan(dataset, kinds, settings)
    counted = any(kind in ("multinomial", "complement") for kind in kinds) or dataset.texts
    overhead = overhead_bytes(dataset.classes) + BAGS_HEADER_BYTES * bool(counted)
    # Lessons are all that an empty model will have, and they are quicker at 8 bits.
    widths = (16, 8, 4) if classes else (8, 4)
    bits, tables = allocate(
        demands, classes or settings.spare_classes, widths, settings.budget, overhead
    )
    tables = join_amounts(tables)
    for rows in labelled_blocks(dataset):
        for table in tables:
            table.count(rows)
    priors = settings.priors
    if priors == "learned" and set(kinds) == {"complement"}:
        priors = "uniform"  # Complement Naive Bayes has no prior.
    shares = None if priors == "learned" else prior_shares(priors, dataset.classes, class_rows)
    return FloatModel(tables, bits, class_rows, shares)


def survey(dataset: Dataset, with_moments: bool) -> tuple[np.ndarray, np.ndarray, Moments]:
    """One pass: each class's weight, each column's least and greatest value, and the moments."""
    classes, width = len(dataset.classes), len(dataset.columns)
    class_rows = np.zeros(classes)
    least, greatest = np.full((2, width), np.nan)
    moments = Moments(*np.zeros((3, classes or 1, width)))
    for rows in labelled_blocks(dataset):
        weights, missing = sampling.row_weights(rows), ~np.isfinite(rows.values)
        class_rows += np.bincount(rows.labels, weights, classes)
        values = np.where(missing, np.nan, rows.values)
        columns = np.ascontiguousarray(values.T)
        least = np.fmin(least, np.fmin.reduce(columns, axis=1, initial=np.nan))
        greatest = np.fmax(greatest, np.fmax.reduce(columns, axis=1, initial=np.nan))
        if with_moments:
            moments = moments.added(values, rows.labels, rows.weights)
    if len(dataset) and not class_rows.any():
        raise TinybayesError("there are no labelled rows to train on")
    return class_rows, np.nan_to_num([least, greatest]), moments


def plan(dataset: Dataset, kinds: list[str], settings: Settings) -> tuple[np.ndarray, list[Demand]]:
    """The weight of each class, and what each column needs."""
    class_rows, (least, greatest), moments = survey(dataset, "gaussian" in kinds or "kde" in kinds)
    most = max(2000, min(SAMPLE_ROWS, SAMPLE_VALUES // max(1, len(kinds))))
    if set(kinds) == {"gaussian"}:
        most = min(most, GAUSSIAN_SAMPLE_ROWS)
    rows = sampling.sample(dataset, most, settings.seed)
    tied = [j for j, kind in enumerate(kinds) if kind == "gaussian"]
    means, variances = densities.gaussians(moments, settings.variance, tied, least == greatest)
    # A class with no value in a column gets the whole column's density, with the weight of a row.
    present = np.where(moments.seen > 0, moments.seen, np.minimum(class_rows, 1)[:, None])
    counted = [j for j, kind in enumerate(kinds) if kind in ("multinomial", "complement")]
    damped = damping(greatest[counted], rows.values[:, counted])
    planner, demands = Planner(rows, settings), []
    for j, kind in enumerate(kinds):
        sample = Sample.of(rows, j, (float(least[j]), float(greatest[j])))
        if dataset.columns[j].kind == "text":
            demands.append(planner.text(j, kind))
        elif j in counted:
            demands.append(planner.amount(sample, kind, damped))
        elif kind == "categorical":
            demands.append(planner.categorical(sample))
        elif kind == "bernoulli":
            demands.append(planner.bernoulli(sample))
        elif kind == "binned" or not len(sample.values):
            demands.append(planner.binned(sample))
        elif kind == "kde":
            demands.append(planner.density(sample, densities.kernel_density(sample, present[:, j])))
        else:
            density = densities.gaussian(sample, means[:, j], variances[:, j], present[:, j])
            demands.append(planner.density(sample, density))
    return class_rows, demands


def join_amounts(tables: list[Table]) -> list[Table]:
    """Put tables in the file's order, with the count columns of each rule in one."""
    counted = [table for table in tables if isinstance(table, AmountsTable)]
    joined: list[Table] = [t for t in tables if not isinstance(t, AmountsTable | TextTable)]
    for rule in sorted({table.rule for table in counted}):
        parts = [table for table in counted if table.rule == rule]
        joined.append(
            replace(
                parts[0],
                inputs=[part.inputs[0] for part in parts],
                counts=np.concatenate([part.counts for part in parts]),
                vocabulary=len(parts),
                steps=[part.steps[0] for part in parts],
            )
        )
    return joined + [table for table in tables if isinstance(table, TextTable)]


def expect_and_maximize(model: FloatModel, dataset: Dataset, settings: Settings) -> FloatModel:
    """Share each unlabelled row among the classes by the model's odds, refit, and repeat."""
    labelled = np.flatnonzero(dataset.labels != UNLABELLED)
    others = np.flatnonzero(dataset.labels == UNLABELLED)
    unlabelled, weights = dataset.take(others), sampling.row_weights(dataset)
    before = np.zeros(1)
    for _ in range(EM_ROUNDS):
        # The integer model's odds are bounded, so a variance from three rows cannot decide alone.
        integers = Model(quantize(model, dataset, settings).to_bytes())
        shares = integers.predict(unlabelled).probabilities
        shares[shares < EM_LEAST_SHARE * shares.max(axis=1, keepdims=True)] = 0
        shares /= shares.sum(axis=1, keepdims=True)
        if np.abs(shares - before).max() < 0.01:
            break
        before = shares
        row, label = np.nonzero(shares)
        shared = replace(
            dataset.take(np.concatenate([labelled, others[row]])),
            labels=np.concatenate([dataset.labels[labelled], label]),
            weights=np.concatenate([weights[labelled], weights[others[row]] * shares[row, label]]),
        )
        model = fit_floats(shared, settings)
    return model


def quantize(model: FloatModel, dataset: Dataset, settings: Settings) -> Blueprint:
    """The integer tables are the board's own function of the counts."""
    blueprint = counted(model, dataset, settings, SCALES[model.bits])
    blueprint.values, blueprint.bias = state.integers(blueprint)
    return blueprint


def counted(model: FloatModel, dataset: Dataset, settings: Settings, scale: int) -> Blueprint:
    """A blueprint with the model's inputs and counts, whose values and biases are yet to be set."""
    tables = model.tables
    plain = [table for table in tables if not isinstance(table, AmountsTable | TextTable)]
    classes = len(dataset.classes)
    blueprint = Blueprint(
        label=dataset.label,
        columns=dataset.columns,
        classes=dataset.classes,
        inputs=[spec for table in tables for spec in table.inputs],
        values=np.zeros((sum(len(table.counts) for table in tables), classes), np.uint16),
        bits=model.bits,
        bias=np.zeros(classes),
        nats_per_unit=2 * math.log(2) / scale,
        spare_classes=settings.spare_classes,
        plain_tables=len(plain),
        meta={"kind": settings.kind},
    )
    if len(plain) < len(tables):
        texts = [
            bag.Text(table.column, 0, len(table.counts), table.options)
            for table in tables
            if isinstance(table, TextTable)
        ]
        steps = [step for t in tables if isinstance(t, AmountsTable) for step in t.steps]
        first = sum(len(table.counts) for table in plain)
        blueprint.sections["BAGS"] = bag.pack(first, settings.telling, texts, steps)
    counts = state.Counts.of(tables, model.class_rows, model.priors, scale, blueprint.capacity)
    blueprint.sections["CNTS"] = counts.to_bytes()
    return blueprint
