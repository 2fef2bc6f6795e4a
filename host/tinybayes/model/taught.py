"""The vectorized twin of `ubayes.learn.taught`."""

import numpy as np

from tinybayes.model.kept import Kept
from ubayes.format import LIVE
from ubayes.learn.taught import (
    FARTHEST,
    IS_TAUGHT,
    NEAR,
    NEW_CONDITIONS,
    PINS,
    RECORD_WORDS,
    RECORDS,
    TAUGHT_PULL,
    TRAINED_PULL,
)


def records(section: bytes) -> np.ndarray:
    """Classes by the words of a record."""
    return np.frombuffer(section, "<u4")[RECORDS:].reshape(-1, RECORD_WORDS).astype(np.int64)


def measured(section: bytes) -> np.ndarray:
    """For each class, whether distance can add to its score."""
    new_conditions = np.frombuffer(section, "<u4")[NEW_CONDITIONS]
    return records(section)[:, [IS_TAUGHT, PINS]].sum(axis=1) + new_conditions > 0


def pinned_rows(kept: Kept, k: int, pins: int) -> np.ndarray:
    in_slots = np.roll(kept.taught[k], kept.device.kept.next_slot[k], axis=0)
    return in_slots[pins >> np.arange(len(in_slots)) & 1 > 0]


def nearness(own: np.ndarray, rival: np.ndarray) -> np.ndarray:
    return (rival.astype(np.int64) << 8) // (own + rival + 1) - 128


def refine(section: bytes, kept: Kept, points: np.ndarray, scores: np.ndarray) -> None:
    """Add each row's nearness to the kept lessons to its `scores`, in place."""
    usual_lead, usual_distance, new_conditions = np.frombuffer(section, "<u4")[:RECORDS].tolist()
    classes = records(section)
    trained_scores = scores * (classes[:, IS_TAUGHT] == 0)
    rivals, top = trained_scores.argmax(axis=1), trained_scores.max(axis=1)
    metric, strange = kept.metric, usual_distance + 1
    for k in np.flatnonzero(measured(section)).tolist():
        is_taught, pins, reach = classes[k].tolist()
        changed = (rivals != k) & (scores[:, k] >= LIVE)
        near = changed & ((scores[:, k] + reach >= top) | bool(new_conditions and not is_taught))
        own = metric.nearest(points[near], kept.taught[k])
        to_training = metric.nearest_of_class(points[near], rivals[near], kept.trained)
        to_lessons = metric.nearest_of_class(points[near], rivals[near], kept.taught)
        to_rival = np.minimum(to_training, to_lessons)
        pull = np.full(len(scores), -128 * TAUGHT_PULL * is_taught)
        if is_taught:
            pull[near] = TAUGHT_PULL * nearness(*np.minimum([own, to_rival], FARTHEST))
        else:
            to_pins = NEAR * metric.nearest(points[near], pinned_rows(kept, k, pins))
            by_pins = nearness(to_pins, np.minimum(to_training, strange))
            by_lessons = nearness(own, np.minimum(to_rival, strange)) * new_conditions
            pull[near] = TRAINED_PULL * np.maximum(by_pins, by_lessons).clip(0)
        scores[changed, k] = np.maximum(scores[:, k] + (pull * usual_lead >> 7), LIVE)[changed]
