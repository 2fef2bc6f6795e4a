"""Merges models that learn by counting."""

from collections.abc import Sequence
from typing import Any

from tinybayes.model import Model
from tinybayes.train import plain


def merge(
    start: Model, models: Sequence[Model], classes: list[str], categories: list[list[str]]
) -> dict[str, bytes]:
    # `finish` works the biases and the tables out from the counts.
    blanks = {"bias": bytes(4 * len(classes)), "tabl": bytes(len(start.device.table))}
    return blanks | plain.merge_counts(start, models, classes, categories)


def finish(device: Any, boards: Sequence[Any]) -> None:
    device.learner.rule.rebuild()
