"""Models that have seen no rows, for a board to learn from nothing."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tinybayes.dataset import Column, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_CLASSES
from tinybayes.model import Model
from tinybayes.model.blueprint import Blueprint, rule_section
from tinybayes.model.cells import INPUT_BYTES, Input
from tinybayes.model.kept import STRESS, Section, pack_progress
from tinybayes.settings import Settings
from tinybayes.signal.windowing import feature_columns
from tinybayes.train.anomaly.normal import most_rows, tableless
from tinybayes.train.events.blank import blank_plan
from tinybayes.train.signal.unlabelled import blank_layout, take_samples
from tinybayes_board import NORMAL

Range = tuple[float, float] | None
MAX_INPUTS = 255  # Keeps a distance within a board's small ints.
FEWEST_SLOTS, MOST_SLOTS = 5, 32  # For one class of several
NAME_BYTES = 24  # What a class adds besides its rows, with a name of a usual length
FAR_REACH = 1  # A value is far out of range once it is two grids beyond its own.
CLASS_STRESS = 1  # Less than for anomalies, since a class shows in many inputs at once


def empty(
    ranges: Mapping[str, Range], classes: int, settings: Settings, label: str = "label"
) -> Model:
    """A model with room for `classes`, or a detector. Only samples use the ranges."""
    check(ranges, classes, label)
    channels, spans = tuple(map(Column, ranges)), list(ranges.values())
    if settings.events:
        plan = blank_plan(spans, settings.rate_hz)
        features = tuple(Column(f"measure {j + 1}") for j in range(plan.measure_count))
        blueprint = outline(features, classes, settings, label)
        blueprint.columns, blueprint.width = channels, len(features)
        blueprint.sections |= plan.sections()
    elif settings.takes_samples:
        layout = blank_layout(spans, settings)
        blueprint = outline(feature_columns(layout, channels), classes, settings, label)
        take_samples(blueprint, layout, channels)
    else:
        blueprint = outline(channels, classes, settings, label)
    add_store(blueprint, settings)
    return Model(blueprint.to_bytes())


def check(ranges: Mapping[str, Range], classes: int, label: str) -> None:
    if not ranges or label in ranges:
        raise TinybayesError(f"a model needs at least one column, and none may be called {label}")
    if not 1 <= classes <= MAX_CLASSES:
        raise TinybayesError(f"a model holds from 1 to {MAX_CLASSES} classes")
    for name, span in ranges.items():
        if span and not (math.isfinite(span[1] - span[0]) and span[0] < span[1]):
            raise TinybayesError(f"column {name}: MIN and MAX must be finite, with MIN below MAX")


def outline(
    features: tuple[Column, ...], classes: int, settings: Settings, label: str
) -> Blueprint:
    """A blank model of any features. Its grids stand in until a lesson brings the first row."""
    if len(features) > MAX_INPUTS:
        raise TinybayesError(f"a blank model takes at most {MAX_INPUTS} values in a row")
    rows = Dataset(features, np.empty((0, len(features)), np.float32), np.empty(0, int), (), label)
    inputs = [Input(j, FAR_REACH, 0, -128, 255, 128) for j in range(len(features))]
    if settings.anomaly:
        return replace(tableless(rows, inputs, (NORMAL,)), meta={"kind": "anomaly"})
    return replace(tableless(rows, inputs, ()), spare_classes=classes, meta={"kind": "nearest"})


def add_store(blueprint: Blueprint, settings: Settings) -> None:
    """Add slots for as many lessons as the budget holds, and the rule that fills them."""
    inputs, classes = len(blueprint.inputs), blueprint.capacity
    room = (
        settings.budget - blueprint.model_bytes - inputs - INPUT_BYTES - NAME_BYTES * (classes + 1)
    )
    most = most_rows(inputs) if settings.anomaly else MOST_SLOTS
    section = Section(
        blank=inputs,
        weights=np.ones(inputs),
        centres=np.zeros((0, 0, inputs)),
        limits=np.zeros(0),
        first_limit=1,
        far_cost=1,
        slots=min(max(room // (classes * (inputs + 1)), FEWEST_SLOTS), most),
        stress=STRESS if settings.anomaly else CLASS_STRESS,
    )
    blueprint.sections |= {
        "ANOM": section.to_bytes(),
        "NEAR": pack_progress(ready=False),
        "RULE": rule_section("normal" if settings.anomaly else "nearest", settings.forget),
    }
