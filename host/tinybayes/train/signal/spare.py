"""What a stream model keeps beyond its classes' needs, for the sake of what it has not seen."""

from itertools import compress

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.model.blueprint import Blueprint
from tinybayes.model.cells import INPUT_BYTES, Input
from tinybayes.settings import Settings
from tinybayes.signal.plan import Feature, Layout
from tinybayes.train.grouped.shape import table_bytes
from tinybayes.train.grouped.spare import DEPTH
from tinybayes.train.signal.candidates import spectra_of
from ubayes.signal import features as op

MOST_FEATURES = 18
TABLES = 12
BUDGET_SHARE = 0.25  # At most; a small budget gets fewer tables, or none.
CODES = 64


def features_for(layout: Layout, rows: Dataset) -> list[Feature]:
    """The level, spread and pace of each channel, short of any that is dead or constant.

    For sound: the shape of the spectrum, and how much and how fast the loudness changes.
    """
    if layout.framing.is_sound:
        ((whole, *parts),) = spectra_of(layout.framing)
        features = [Feature(op.MEAN, series, whole) for series in parts]
        features += [Feature(op.SPREAD, whole, whole), Feature(op.JERK, whole, whole, 1)]
    else:
        lag = 1 << max(1, layout.window // 32).bit_length() - 1
        features = [
            Feature(operation, series, series, lag * (operation == op.FREQUENCY))
            for series in range(len(layout.framing.channels))
            for operation in (op.MEAN, op.SPREAD, op.FREQUENCY)
        ]
    varying = set(compress(layout.features, np.ptp(rows.values, axis=0)))
    return [feature for feature in features if feature in varying][:MOST_FEATURES]


def share_of_budget(features: int, settings: Settings, classes: int) -> tuple[int, int]:
    """How many spare features, and how many tables on them, the budget has room for."""
    feature_bytes = (INPUT_BYTES + len(Feature._fields)) * features
    room = int(settings.budget * BUDGET_SHARE) - feature_bytes
    tables = (
        min(TABLES, max(0, room // table_bytes(classes, DEPTH))) if settings.spare_classes else 0
    )
    return features * (room >= 0), tables


def reserved_bytes(features: int, tables: int, classes: int) -> int:
    """The most that their inputs and tables add to a model, with the alarm's input."""
    return INPUT_BYTES * (features + 1) + tables * table_bytes(classes, DEPTH)


def add_inputs(blueprint: Blueprint, inputs: list[Input]) -> None:
    """Append inputs that no table reads, for columns that have none. Kept rows hold them too."""
    if "BAGS" in blueprint.sections:
        return  # Every input after the tables' would be taken for an amount.
    read = {spec.column for spec in blueprint.inputs}
    blueprint.inputs += [spec for spec in inputs if spec.column not in read]


def input_for(values: np.ndarray, column: int) -> Input:
    seen = float(values[:, column].min()), float(values[:, column].max())
    return Input.grid(column, seen, seen, CODES, 0)


def alarm_input(column: int) -> Input:
    """Far out of range unless it is zero."""
    return Input(column, reach=0, exponent=0, low=0, top=0, fill=0)
