"""The STEP section: what is usual for the training rows, so that lessons can be judged by it."""

import struct
from typing import NamedTuple

import numpy as np

from ubayes.format import LIVE
from ubayes.learn.corrections import HEADER
from ubayes.learn.evidence import LEAST_PATIENCE
from ubayes.learn.rule import WHOLE
from ubayes.learn.steps import CLEAR_LEAD
from ubayes.learn.taught import FARTHEST, MOST_LEAD

STRANGE_SHARE = 0.1  # Of the training rows
LEAST_STRANGE_ALLOWANCE = 0.3 * WHOLE  # Fresh rows are strange more often, even in old conditions.
LEAST_DISTANCE = 64  # So that an exact copy is near, though most training rows are copies too
# A class's allowance is this much more than its training rows' mean error.
SLACK, LEAST_ALLOWANCE = 1.2, 0.02 * WHOLE
TYPICAL_SLACK = 0.1 * WHOLE
# A model that gets so few training rows wrong has no overlap for a diet of mistakes to exploit.
FEW_MISTAKES = 10


class Seen(NamedTuple):
    """Training rows in their order, as the trained model sees them."""

    labels: np.ndarray
    scores: np.ndarray  # rows by classes
    cells: np.ndarray  # tables by rows
    distances: np.ndarray  # To the nearest training row that is kept, other than itself
    # How many of these rows, such as overlapping windows, there are to each that a board sees
    density: float = 1


def section(rows: Seen, size: int, typical: bool = False) -> bytes:
    """`size` is the number of cells. `typical` rows leave the hard ones out."""
    scores, count = rows.scores.astype(np.int64), len(rows.labels)
    classes = scores.shape[1]
    second, best = np.sort(np.c_[np.full(count, LIVE), scores], axis=1)[:, -2:].T
    usual_lead = int(np.clip(np.median(best - second), 1, MOST_LEAD))
    own = scores[np.arange(count), rows.labels]
    leads = own - np.where(own == best, second, best)
    usual_distance = np.quantile(rows.distances, 1 - STRANGE_SHARE)
    usual_distance = int(np.clip(usual_distance, LEAST_DISTANCE, FARTHEST - 1))

    errors = np.clip(WHOLE - leads * WHOLE // ((usual_lead * CLEAR_LEAD >> 8) + 1), 0, WHOLE)
    allowed, patience = tolerance(errors, rows.labels, classes, rows.density)
    allowed += TYPICAL_SLACK * typical
    strange = WHOLE * (rows.distances > usual_distance)
    strange_allowed, strange_patience = tolerance(
        strange, rows.labels, classes, rows.density, LEAST_STRANGE_ALLOWANCE
    )

    visits = np.bincount(rows.cells.ravel(), minlength=size)
    rarity = np.clip(np.round(count / 2 / (visits + 2)), 1, 255)
    is_trusting = int(np.count_nonzero(leads <= 0)) < FEW_MISTAKES and not typical
    usual_score = min(int(np.median(best)), 2 * LIVE - 1)
    usual = usual_lead, usual_score, usual_distance
    head = struct.pack(HEADER, *usual, patience, strange_patience, is_trusting)
    return (
        head
        + np.c_[allowed, strange_allowed].astype("<u2").tobytes()
        + rarity.astype(np.uint8).tobytes()
    )


def tolerance(
    errors: np.ndarray, labels: np.ndarray, classes: int, density: float = 1, least: float = 0
) -> tuple[np.ndarray, int]:
    """Each class's allowance of error a lesson, and a patience that the rows never outgrow."""
    members = np.maximum(np.bincount(labels, None, classes), 1)
    allowances = SLACK * np.bincount(labels, errors, classes) / members + LEAST_ALLOWANCE
    allowances = np.maximum(allowances, least)
    excess = errors - allowances[labels]
    # Hard rows come in runs, in a log or a file sorted by class. Those must not count as news.
    by_class = excess[np.argsort(labels, kind="stable")]
    run = max(map(highest_surplus, (excess, by_class))) / density
    return allowances, max(LEAST_PATIENCE, int(run) + WHOLE)


def highest_surplus(excess: np.ndarray) -> int:
    """How high a running total gets, if it never falls below 0."""
    totals = np.cumsum(np.r_[0, excess])
    return int((totals - np.minimum.accumulate(totals)).max())


def distances_to_others(distances: np.ndarray) -> np.ndarray:
    """Each row's least distance to a kept row other than itself, from rows by kept rows."""
    columns = np.arange(distances.shape[1])
    selves = distances.argmin(axis=0)
    distances[selves, columns] += FARTHEST * (distances[selves, columns] == 0)
    return distances.min(axis=1)


def centred(values: np.ndarray, live: np.ndarray, bits: int) -> np.ndarray:
    """Each cell's values shifted alike, to leave them room to rise as well as fall."""
    top, used = (1 << bits) - 1, values[:, live].astype(np.int32)
    wanted = np.round(top // 2 - used.mean(axis=1))
    shifts = np.clip(wanted, -used.min(axis=1), top - used.max(axis=1)).astype(np.int32)
    return (values + shifts[:, None]) * live
