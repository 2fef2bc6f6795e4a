"""Writes a float model's own log-probabilities as a board's tables, with counts to learn from.

Each function takes statistics laid out as classes by columns, and real rows, of which there may
be none. It returns a `Transcription`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_CATEGORIES, SPARE_CATEGORIES
from tinybayes.model.blueprint import Blueprint
from tinybayes.model.cells import MAX_EXPONENT, MIN_EXPONENT, Input, levels
from tinybayes.settings import Settings
from tinybayes.train.plain import densities, trainer
from tinybayes.train.plain.binning import MAX_CODES, Sample
from tinybayes.train.plain.columns import amounts_table, damping
from tinybayes.train.plain.tables import AmountsTable, DensityTable, Table
from ubayes.format import EDGES, LIMIT

TOP = 65535
# Units of score in two bits of log-probability. At the coarsest, KNEE is a lag of 350 nats.
COARSEST, FINEST = 32, 2048
# Greater lags are squeezed in below TOP, which keeps them in order.
KNEE = 8192
BINS = (16, 24, 32, 48, 64, 96, 128, 180, 250)
# A class this much narrower than the widest has had one value alone in the column.
SPIKE = 1e-3
# Where a class's bins go, in its deviations: most near the mean, and a few far down each tail.
SPACING = 1.3 * np.tan(np.linspace(-1.53, 1.53, 251))
# With no rows to check by, a count column's mean must be this far below the 255 that a code holds.
MOST_MEAN_COUNT = 64


class Transcription(NamedTuple):
    tables: list[Table]
    logs: list[np.ndarray]  # For each table, as cells by classes.
    offsets: np.ndarray  # What each class's score starts from.
    # Why the statistics alone do not show these tables to be faithful, if they do not.
    doubt: str = ""


def blueprint(
    source: Transcription,
    class_rows: np.ndarray,
    priors: np.ndarray | None,
    rows: Dataset,
    settings: Settings,
) -> Blueprint:
    logs = np.where(np.isfinite(source.offsets), np.concatenate(source.logs), -np.inf)
    lags = logs.max(axis=1, keepdims=True) - logs
    widest = lags[np.isfinite(lags)].max() / (2 * math.log(2))
    # Close classes need a fine unit, and long tails a coarse one. Where both occur, meet halfway.
    scale = int(np.clip(TOP / max(min(widest, 4 * math.sqrt(widest) + 128), 1), COARSEST, FINEST))
    made = trainer.counted(
        trainer.FloatModel(source.tables, 16, class_rows, priors), rows, settings, scale
    )
    units = lags / made.nats_per_unit
    if widest * scale > TOP:
        power = math.log(TOP / KNEE) / math.log(widest * scale / KNEE)
        units = np.minimum(units, KNEE * (units / KNEE) ** power)
    made.values = (TOP - np.round(units).clip(0, TOP)).astype(np.uint16)
    made.bias = source.offsets / made.nats_per_unit
    if isinstance(table := source.tables[0], AmountsTable):
        # Each count repeats its cell's rounding error, so take out that of an average row.
        usual = table.counts.sum(axis=1) / class_rows.sum()
        made.bias += usual @ (TOP - made.values - units.clip(0, TOP))
    return made


def normals(
    means: np.ndarray, variances: np.ndarray, seen: np.ndarray, offsets: np.ndarray, rows: Dataset
) -> Iterator[Transcription]:
    """Ever finer tables. Each bin holds the densities at one point."""
    deviations = np.sqrt(variances)
    doubt = doubt_about(means, variances, seen, rows)
    whole = whole_columns(means * seen, rows.values)
    for bins in BINS if len(rows) else BINS[-1:]:
        tables: list[Table] = []
        logs = []
        for j, values in enumerate(rows.values.T):
            present = values[np.isfinite(values)]
            chosen = column_points(means[:, j], deviations[:, j], present, whole[j], bins)
            sample = Sample.spanning(j, chosen)
            spec = sample.cut(sample.between(sample.steps))
            places = spec.encode(chosen)[0].searchsorted(np.arange(spec.top + 1))
            density = densities.gaussian(sample, means[:, j], variances[:, j], seen[:, j])
            tables.append(DensityTable(spec, density, 1))
            logs.append(density.logs(np.append(chosen.take(places, mode="clip"), np.nan)))
        yield Transcription(tables, logs, offsets, doubt if bins == BINS[-1] else "few bins")


def whole_columns(sums: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which columns hold whole numbers. With no rows, only many whole sums can show that."""
    whole = (np.abs(sums - sums.round()) < 1e-6).all(axis=0)
    if len(values):
        whole &= ~(np.nan_to_num(values, posinf=0, neginf=0) % 1).any(axis=0)
    else:
        whole &= whole.all() and sums.size >= 10
    return whole & sums.round().any(axis=0)


def column_points(
    means: np.ndarray, deviations: np.ndarray, values: np.ndarray, whole: bool, bins: int
) -> np.ndarray:
    """A point for each bin, in order. Real values rule out a range that never occurs."""
    if not (np.ptp(means) or np.ptp(deviations)):
        return means[:1].clip(-1e37, 1e37).astype(np.float32)  # It favours no class anywhere.
    spiked = deviations < SPIKE * deviations.max()
    points = np.sort(means[~spiked, None] + deviations[~spiked, None] * SPACING, axis=None)
    # A spike needs a bin to itself, since any other value rules its class out.
    gap = 1 if whole else 30 * SPIKE * deviations.max()
    fixed = np.ravel(means[spiked, None] + [-gap, 0, gap])
    least, most = (means - 4 * deviations).min(), (means + 4 * deviations).max()
    if len(values) and np.ptp(values):
        least, most = float(values.min()), float(values.max())
        margin = (most - least) / 2
        lowest = least - (min(least, margin) if least >= 0 else margin)
        points = np.sort([least, *points[(lowest <= points) & (points <= most + margin)], most])
    if whole and most - least < bins:  # Each number can have a bin, and the tails the rest.
        fixed = np.append(fixed, np.arange(round(least), round(most) + 1))
        bins = max(2, min(bins // 4, MAX_CODES - len(fixed)))
    points = np.append(evenly(points, bins), fixed).clip(-1e37, 1e37)
    return evenly(np.unique(np.float32(points.round() if whole else points)), MAX_CODES)


def evenly(points: np.ndarray, most: int) -> np.ndarray:
    return points[np.linspace(0, len(points) - 1, min(most, len(points))).round().astype(int)]


def doubt_about(means: np.ndarray, variances: np.ndarray, seen: np.ndarray, rows: Dataset) -> str:
    """Why even the finest bins may not be faithful, if the statistics show a reason."""
    typical = np.sqrt(np.average(variances, axis=0, weights=seen))
    blurred = np.abs(means).max(axis=0) * np.finfo(np.float32).eps > typical / 256
    blurred |= (typical > 1e28) | (typical < 1e-28)
    if (blurred := blurred & (np.ptp(means, axis=0) > 0)).any():
        name = rows.columns[blurred.argmax()].name
        return f"a board's floats blur the values of {name!r}"
    spikes = np.count_nonzero(np.sqrt(variances) < SPIKE * np.ptp(means, axis=0))
    if spikes > seen.max(axis=1).sum():  # New rows would often be ruled out by every class.
        return "the classes have too few rows to show their spread"
    rivals = 0.0  # How many other classes resemble the average one, by Bhattacharyya's measure.
    for mean, variance in zip(means, variances, strict=True):
        pooled = (variance + variances) / 2
        apart = (mean - means) ** 2 / pooled / 8 + np.log(pooled**2 / variance / variances) / 4
        rivals += (np.exp(-apart.sum(axis=1)).sum() - 1) / len(means)
    return "the classes are nearly alike" if rivals > 2 else ""


def categories(
    counts: Sequence[np.ndarray],
    logs: Sequence[np.ndarray],
    alpha: float,
    offsets: np.ndarray,
    rows: Dataset,
) -> Transcription:
    """`counts` and `logs` are, for each column, classes by categories."""
    made = Transcription([], [], offsets)
    for j, column in enumerate(rows.columns):
        size = counts[j].shape[1]
        # Numbers go on a grid, which drops a fraction. Its end cells take any that is unseen.
        ends = int(column.kind == "numeric")
        codes = min(size + SPARE_CATEGORIES + 2 * ends, MAX_CATEGORIES)
        if size + 2 * ends > codes:
            raise TinybayesError(
                f"column {column.name!r} has {size} categories, past the limit of "
                f"{codes - 2 * ends}: merge some, or fit Classifier(kind='binned')"
            )
        spec = Input(j, 1, 0, -1, codes - 1, codes) if ends else Input.category(j, codes)
        padding = (ends, codes + 1 - size - ends), (0, 0)
        made.tables.append(Table([spec], np.pad(counts[j].T, padding), alpha, size))
        made.logs.append(np.pad(logs[j].T, padding))
    return made


def flags(
    counts: np.ndarray, logs: np.ndarray, alpha: float, offsets: np.ndarray, threshold: float
) -> Transcription:
    """`counts` and `logs` are columns, by absent and present, by classes."""
    # With no range to go by, tell any float32 from the threshold, and call none out of range.
    exponent = math.frexp(threshold)[1] - 24 if threshold else MIN_EXPONENT
    exponent = min(max(exponent, MIN_EXPONENT), MAX_EXPONENT)
    level = int(levels(np.array([threshold], np.float32), exponent)[0])
    edges = -LIMIT, min(level + 1, LIMIT), LIMIT
    counts, logs = (np.pad(part, ((0, 0), (0, 1), (0, 0))) for part in (counts, logs))
    specs = [Input(j, EDGES, exponent, 0, 1, 2, edges) for j in range(len(counts))]
    tables = [Table([spec], own, alpha, 2) for spec, own in zip(specs, counts, strict=True)]
    return Transcription(tables, list(logs), offsets)


def amounts(
    sums: np.ndarray,
    class_rows: np.ndarray,
    slopes: np.ndarray,
    alpha: np.ndarray,
    offsets: np.ndarray,
    rows: Dataset,
    kind: str,
) -> Transcription:
    """`slopes` is what one count adds to a class's score."""
    whole = ~(sums % 1).any(axis=0)
    values = np.nan_to_num(rows.values).clip(0)
    greatest = values.max(axis=0, initial=0)
    low_means = (sums <= MOST_MEAN_COUNT * class_rows[:, None]).all()
    exact = whole.all() and (greatest.max() <= 255 if len(rows) else low_means)
    doubt = "" if exact else "the counts are large or have fractions"
    # The rows may lack a rare column's values, but none exceeds its class's sum.
    greatest = np.where(greatest, greatest, np.minimum(sums.max(axis=0), values.max(initial=1)))
    damped = damping(greatest, values)
    # A table has one alpha, the least. What a column has beyond that goes into its counts.
    sharers = max(1, len(sums) - 1) if kind == "complement" else 1
    counts = (sums + (alpha - alpha.min()) / sharers) * damped
    tables: list[Table] = []
    for j, column in enumerate(values.T):
        sample = Sample.spanning(j, np.sort(np.append(column, greatest[j])))
        sample.integral &= bool(whole[j])
        table = amounts_table(sample, kind, damped, float(alpha.min()))
        tables.append(replace(table, counts=counts[None, :, j]))
        if len(column):  # Codes round down, so give back what an ordinary row loses.
            spec = table.inputs[0]
            offsets = offsets + slopes[:, j] * np.mean(column % 2.0**spec.exponent)
    # Damping scales the counts' evidence, so the priors must shrink with it.
    return Transcription(trainer.join_amounts(tables), [slopes.T], offsets * damped, doubt)
