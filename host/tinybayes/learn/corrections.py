"""Merges models that learn by corrections. Those do not add up, so they are averaged."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from tinybayes.learn.lessons import learner
from tinybayes.model import Model, taught
from tinybayes.model.blueprint import pack_values, unpack_values
from tinybayes.model.kept import Kept
from ubayes.format import FAR, LIVE
from ubayes.learn.evidence import CLASS_WORDS, CLASSES, DEBT, SEEN_BYTES, SEEN_COUNT, TURN
from ubayes.learn.taught import IS_TAUGHT, NEW_CONDITIONS, PINS, RECORD_WORDS, RECORDS


def sixteenths(device: Any) -> np.ndarray:
    """The values with their fine parts, as classes by cells."""
    capacity = len(device.bias)
    whole = unpack_values(device.table, device.size, device.bits)[:, :capacity].T
    fine = unpack_values(device.learner.rule.fine, 1, 4)[0, : whole.size].reshape(whole.shape)
    return whole.astype(np.int64) << 4 | fine


def is_taught(device: Any, k: int) -> bool:
    return bool(device.claims[RECORDS + k * RECORD_WORDS + IS_TAUGHT])


def debt(k: int) -> int:
    return CLASSES + k * CLASS_WORDS + DEBT


def merge(
    start: Model, models: Sequence[Model], classes: list[str], categories: list[list[str]]
) -> dict[str, bytes]:
    """In each cell, a model counts by how far it moved. `finish` recounts the taught classes."""
    first, *devices = map(learner, [start, *models])
    origin, own_values = sixteenths(first), list(map(sixteenths, devices))
    values, bias = origin.copy(), np.zeros(len(classes), "<u4")
    state = np.zeros(len(first.learner.rule.state), "<u4")
    state[:SEEN_COUNT] = np.max([one.learner.rule.state[:SEEN_COUNT] for one in devices], axis=0)
    claims = np.zeros(RECORDS + RECORD_WORDS * len(classes), "<u4")
    claims[:RECORDS] = np.max([device.claims[:RECORDS] for device in devices], axis=0)
    for k, name in enumerate(classes):
        knowers = [
            (device, own, at)
            for device, own in zip(devices, own_values, strict=True)
            if name in device.classes and device.bias[at := device.classes.index(name)] >= LIVE
        ]
        if any(is_taught(device, at) for device, _, at in knowers):
            claims[RECORDS + k * RECORD_WORDS + IS_TAUGHT] = 1
        elif knowers:
            changes = np.array([own[at] - origin[k] for _, own, at in knowers])
            weights = np.abs(changes)
            values[k] += (weights * changes).sum(axis=0) // np.maximum(weights.sum(axis=0), 1)
            bias[k] = sum(device.bias[at] for device, _, at in knowers) // len(knowers)
            state[debt(k)] = max(one.learner.rule.state[debt(at)] for one, _, at in knowers)
    merged = {
        "bias": bias.tobytes(),
        "tabl": pack_values(values.T >> 4, first.bits, first.stride),
        "fine": pack_values(values.reshape(1, -1) & 15, 4),
        "debt": bytes(SEEN_BYTES) + state.tobytes(),
    }
    if claims[NEW_CONDITIONS:].any():
        merged["taug"] = claims.tobytes()
    return merged


def finish(device: Any, boards: Sequence[Any]) -> None:
    rule, classes = device.learner.rule, range(len(device.classes))
    for k in classes:
        if is_taught(device, k):
            rule.new_class_learner().recount(k)
    if rule.state[TURN]:  # The boards' corrections have never met, so rehearse their lessons.
        for turn, k in product(range(2 * rule.store.slots), classes):
            rule.begin()
            rule.rehearse(k, turn, True)
    for board in boards:
        for k, name in enumerate(board.classes):
            pins = board.claims[RECORDS + k * RECORD_WORDS + PINS]
            for point in taught.pinned_rows(Kept.of(board), k, pins):
                pin_again(device, device.classes.index(name), point)


def pin_again(device: Any, k: int, point: np.ndarray) -> None:
    rule = device.learner.rule
    device.codes[:] = point[:-1].astype("I").data
    device.status[1] = FAR * int(point[-1])
    rule.error(k)
    device.kept.look()
    slot = rule.slot_of_copy(k, 1)
    if slot < 0:  # The pooled lessons had no room for it.
        slot = rule.store.add(k)
    rule.pin(k, slot)
    rule.start_measuring()
