"""Chooses a trained model's learning rule, and adds what that rule needs."""

import struct
from collections import Counter

import numpy as np

from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model import Model, corrections
from tinybayes.model.blueprint import Blueprint, rule_section
from tinybayes.model.kept import pack_training_rows
from tinybayes.settings import Settings
from tinybayes.train import kept
from ubayes.learn import cautious
from ubayes.learn.rule import WHOLE

MOST_ROWS = 10_000  # That are measured
ROWS_PER_FREE_LESSON = 128
# A row is common if it has so many exact copies, and they are this share of all the rows.
FEWEST_COPIES, COMMON_SHARE = 2, 0.003
MOST_COMMON_ROWS, MOST_COMMON_BYTES = 32, 512  # For each class


def prepare(blueprint: Blueprint, dataset: Dataset, settings: Settings, gap: int = 0) -> None:
    """Add the sections that learning reads. Predictions stay as they were.

    `gap` is how many rows beside a window overlap it.
    """
    if not 0 <= settings.forget < 1 << 30:
        raise TinybayesError("--forget takes a number of lessons, or 0 to never forget")
    rows = dataset.take(dataset.labels != UNLABELLED)
    rule = rule_for(blueprint, rows, settings)
    if rule == "corrections":
        live = np.isfinite(blueprint.bias)
        blueprint.values = corrections.centred(blueprint.values, live, blueprint.bits)
        typical = kept.add_training_rows(blueprint, rows, settings)
        blueprint.sections["ROWS"] = pack_training_rows(with_common_rows(typical, blueprint, rows))
        blueprint.sections["STEP"] = usual_rows(Model(blueprint.to_bytes()), rows, gap)
    elif rule == "cautious":
        blueprint.sections["FREE"] = usual_doubts(Model(blueprint.to_bytes()), rows)
    blueprint.sections["RULE"] = rule_section(rule, settings.forget)


def rule_for(blueprint: Blueprint, rows: Dataset, settings: Settings) -> str:
    if "CNTS" not in blueprint.sections:
        return "corrections"
    # With fewer than two classes to tell apart, a model has no errors to be corrected by.
    if settings.kind != "auto" or len(np.unique(rows.labels)) < 2:
        return "counts"
    return "cautious" if "BAGS" in blueprint.sections else "corrections"


def measured(rows: Dataset) -> tuple[Dataset, int]:
    """Every class's first row, and then every so many rows."""
    firsts, every = np.unique(rows.labels, return_index=True)[1], len(rows) // MOST_ROWS + 1
    return rows.take(np.union1d(firsts, np.arange(0, len(rows), every))), every


def with_common_rows(
    typical: list[np.ndarray], blueprint: Blueprint, dataset: Dataset
) -> list[np.ndarray]:
    """No lesson overrules a copy of a kept row. So keep those that a still sensor gives often."""
    rows = kept.as_rows(blueprint, measured(dataset)[0])
    width, fewest = rows.points.shape[1], max(FEWEST_COPIES, COMMON_SHARE * len(rows.labels))
    result = []
    for k, own in enumerate(typical):
        copies = Counter(map(bytes, rows.points[rows.labels == k]))
        for row in own:
            del copies[bytes(row)]
        commonest = copies.most_common(min(MOST_COMMON_ROWS, MOST_COMMON_BYTES // width))
        common = b"".join(row for row, count in commonest if count >= fewest)
        result.append(np.vstack([own, np.frombuffer(common, np.uint8).reshape(-1, width)]))
    return result


def usual_doubts(model: Model, rows: Dataset) -> bytes:
    """Measure the training rows for the FREE section."""
    free_lessons, (rows, every) = len(rows) // ROWS_PER_FREE_LESSON, measured(rows)
    found = model.predict(rows)
    doubts = WHOLE * ((found.best != rows.labels) | (found.confidence < cautious.SURE))
    allowances, patience = corrections.tolerance(doubts, rows.labels, len(model.classes), 1 / every)
    return struct.pack(cautious.HEADER, free_lessons, patience) + allowances.astype("<u2").tobytes()


def usual_rows(model: Model, rows: Dataset, gap: int) -> bytes:
    """Measure the training rows for the STEP section."""
    chosen = np.vstack(model.kept.trained)
    rows, every = measured(rows)
    # Training cuts windows more densely than a board will. Halving errs on the safe side.
    overlap = gap * model.device.hop / model.device.window if model.section("WNDW") else 0
    found = model.predict(rows)
    distances = corrections.distances_to_others(model.kept.metric.distances(found.points, chosen))
    cells, density = model.cells(found.encoded.codes), max(1, overlap / 2) / every
    seen = corrections.Seen(rows.labels, found.scores, cells, distances, density)
    return corrections.section(seen, model.device.size)
