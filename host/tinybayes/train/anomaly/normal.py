"""Fits what normal rows look like: centres, and the distance from them that raises the alarm."""

from dataclasses import replace

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.errors import BudgetError, TinybayesError
from tinybayes.limits import SPARE_CATEGORIES
from tinybayes.model import Model
from tinybayes.model.blueprint import Blueprint, rule_section
from tinybayes.model.cells import MIN_EXPONENT, Input
from tinybayes.model.kept import pack_progress, section_bytes
from tinybayes.settings import Settings
from tinybayes.train import centres as clustering
from tinybayes.train import drift, kept
from tinybayes.train.centres import Rows
from tinybayes.train.grouped.inputs import CODES, Spread
from tinybayes_board import NORMAL
from ubayes.learn.normal import FEATURE_SPREAD
from ubayes.learn.store import MAX_LIMIT

MOST_ROWS = 6000
MOST_CENTRES = 112
QUICK_VALUES = 640  # What a Pico can compare in half a millisecond
NATS_PER_UNIT = 0.15  # A class that is twice as far as the nearest has a chance of about 1%.
SLOTS = 32  # For corrections
# Rows are held out in so many stretches of time, the longest that will do.
STRETCHES = (4, 12, 48)
# A stretch is a mode of its own if, held out whole, it lies this many times beyond the rest.
OWN_MODE = 1.5
# An input that wanders in training, such as a temperature, will go so many times as far in use.
FUTURE_WANDER = 4
CLAMPED_SHARE = 0.25  # A detector's sensor stays in place, so it shifts less than on remounting.


def tableless(rows: Dataset, inputs: list[Input], classes: tuple[str, ...]) -> Blueprint:
    """A model whose answers all come from its kept rows."""
    return Blueprint(
        label=rows.label,
        columns=rows.columns,
        classes=classes,
        inputs=inputs,
        values=np.zeros((0, len(classes)), np.int32),
        bits=8,
        bias=np.zeros(len(classes)),
        nats_per_unit=NATS_PER_UNIT,
        spare_classes=0,
    )


def choose_input(rows: Dataset, j: int, steps_of_one: bool) -> Input:
    """A grid with the normal values in its middle half, so that faults have room to differ."""
    if rows.columns[j].kind == "categorical":
        count = len(rows.columns[j].categories) + SPARE_CATEGORIES
        return Input.category(j, min(count, CODES - 1))
    spread = Spread.of(rows.values[:, j])
    low, high = spread.span
    # A value that never changed gets a fine grid, on which any change will show.
    margin = (high - low) / 2 or min(1, abs(low) / 16) or 1
    if steps_of_one:
        margin = max(margin, CODES // 4)
    span = low - margin, high + margin
    seen = spread.seen if high > low else span
    return spread._replace(span=span, seen=seen).grid(j, 0 if steps_of_one else MIN_EXPONENT)


def outline(rows: Dataset, steps_of_one: bool = False) -> Blueprint:
    """A detector with an input for every column that it can read, and no kept rows yet.

    A window's features are rounded to `steps_of_one`, so no finer grid could tell more.
    """
    inputs = [
        choose_input(rows, j, steps_of_one) for j, c in enumerate(rows.columns) if c.kind != "text"
    ]
    if not inputs:
        raise TinybayesError("--anomaly needs a column of numbers or categories, not text alone")
    blueprint = tableless(rows, inputs, (NORMAL,))
    blueprint.meta["kind"] = "anomaly"
    return blueprint


def most_rows(inputs: int) -> int:
    """Rows worth keeping: as many as are quick to compare, or what so many inputs call for."""
    return min(max(QUICK_VALUES // (inputs + 1), 7 * inputs // 3), MOST_CENTRES)


def distinct_rows(count: int, overlap: int) -> int:
    """About how many rows' worth of evidence there is in rows that overlap."""
    return count // (1 + overlap // 3)


def least_spreads(blueprint: Blueprint, rows: Dataset) -> np.ndarray | int:
    """In codes, for each byte of a kept row."""
    if "WNDW" not in blueprint.sections:
        return 0
    features = [*(FEATURE_SPREAD / 2.0**spec.exponent for spec in blueprint.inputs), 0]
    remounting = drift.remounting_spreads(Model(blueprint.to_bytes()), rows.values)
    return np.maximum(features, CLAMPED_SHARE * remounting)


def fit(
    blueprint: Blueprint, dataset: Dataset, settings: Settings, overlap: int
) -> tuple[int, str]:
    """Add the kept rows. Returns how many, and what was held out to set the threshold.

    Each row shares samples with `overlap` rows on either side of it.
    """
    step = len(dataset) // MOST_ROWS + 1
    dataset, overlap = dataset.take(slice(None, None, step)), overlap // step
    rows = kept.as_rows(blueprint, replace(dataset, labels=np.zeros(len(dataset), int)))
    inputs = len(blueprint.inputs)
    steadiest = least_spreads(blueprint, dataset)
    blueprint.sections["NEAR"] = pack_progress(ready=True)
    room = settings.budget - blueprint.model_bytes - section_bytes(1, 0, inputs, 8)
    if room < inputs:
        raise BudgetError(settings.budget - room + inputs)
    distinct = distinct_rows(len(dataset), overlap)
    shape = kept.Shape(max(1, min(most_rows(inputs), room // inputs, distinct // 2)), inputs, 8)
    groups = np.zeros(len(dataset), int) if dataset.groups is None else dataset.groups
    nearest = held_out_centres(rows, groups, shape, overlap)
    gaps = (rows.points - nearest.astype(np.float32)) * ~rows.categorical
    wander = FUTURE_WANDER * drift.wander(gaps, stretches(groups, STRETCHES[0]))
    summary, unseen = kept.summarize(rows, nearest, shape, np.maximum(steadiest, wander))
    limit: float = MAX_LIMIT
    if settings.false_alarms:
        limit = kept.quantile_limit(unseen, settings.false_alarms, distinct)
        limit = max(limit, kept.least_limit(summary, distinct))
    section = summary.section(rows, shape, inputs, np.array([limit]))
    blueprint.sections["ANOM"] = replace(section, slots=SLOTS).to_bytes()
    blueprint.sections["RULE"] = rule_section("false_alarms", 0)
    several = len(np.unique(groups)) > 1
    return shape.centres, "recordings" if several else "stretches of time"


def held_out_centres(rows: Rows, groups: np.ndarray, shape: kept.Shape, overlap: int) -> np.ndarray:
    """For each row, the nearest centre among those fitted without a long stretch around it.

    The longer the stretch, the more of a machine's drift it shows. But if it holds all the rows of
    one mode, such as a speed, then they only look strange for want of themselves.
    """
    spread = np.maximum(rows.overall_spread(), 0.5)
    metric = clustering.metric_of(spread, rows.categorical, shape.watched)
    most = max(len(groups) // (4 + 4 * overlap), STRETCHES[0])
    nearest = None
    for count in sorted({min(count, most) for count in STRETCHES}, reverse=True):
        stretch = stretches(groups, count)
        found = kept.held_out_centres(rows, stretch % kept.FOLDS, shape, spread, overlap)
        if nearest is None:
            nearest, pieces = found, stretch
            ordinary = np.quantile(metric.between(rows.points, found), 0.9)
            continue
        distances = metric.between(rows.points, found)
        for piece in np.unique(pieces):
            own = pieces == piece
            if np.median(distances[own]) <= OWN_MODE * ordinary:
                nearest[own] = found[own]
    assert nearest is not None
    return nearest


def stretches(groups: np.ndarray, count: int) -> np.ndarray:
    """Number the rows by `count` stretches, each of whole recordings if there are enough."""
    recording = np.cumsum(np.diff(groups, prepend=groups[0]) != 0)
    enough = 2 if count == STRETCHES[0] else count
    places = recording if recording[-1] + 1 >= enough else np.arange(len(groups))
    return places * count // (places[-1] + 1)
