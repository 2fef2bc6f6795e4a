"""Combines what several copies of one model have learned."""

import struct
from collections.abc import Iterable, Sequence
from importlib import import_module
from itertools import combinations, permutations
from typing import Any

import numpy as np

from tinybayes.errors import TinybayesError
from tinybayes.learn import history
from tinybayes.learn.lessons import base_of, learner, lessons, saved
from tinybayes.model import Model, kept
from tinybayes.model.blueprint import assemble
from ubayes.format import CATEGORY
from ubayes.learn import COUNTERS, RULES, SMALL_INT
from ubayes.rows import join_categories, join_names


def merge(models: Sequence[Model], start: Model | None = None, separate: bool = False) -> Model:
    """One model with the lessons of all. Classes and categories are matched by name.

    What `start` knew is counted once. It defaults to the model as it was trained. `separate`
    vouches that models which seem to share lessons do not.
    """
    if not models:
        raise TinybayesError("there are no models to merge")
    start = start or base_of(models[0])
    for place, model in enumerate(models, 1):
        if cause := difference(start, model):
            raise TinybayesError(f"model {place} did not start from the same model: {cause}")
    room = learner(start).learner.category_room
    places = each_once(models, start)
    if not separate:
        refuse_overlaps(models, places, start)
    taught = [models[place] for place in places]
    devices = list(map(learner, taught))
    if len(taught) < 2:
        return (taught or [start])[0]

    classes = united((m.classes for m in taught), len(start.device.bias), "classes")
    categories = [list(column.categories) for column in start.columns]
    for j, most in room:
        names = (model.columns[j].categories for model in taught)
        categories[j] = united(names, most, f"categories of {start.columns[j].name}")
    for model, device in zip(taught, devices, strict=True):
        renumber_kept_rows(model, device, categories)
    total = lessons(start) + sum(lessons(model) - lessons(start) for model in taught)
    # Each rule has a module here of the same name as on the board.
    rule = import_module("tinybayes.learn." + RULES[start.section("RULE")[0]])
    state = {
        "seqn": struct.pack(COUNTERS, min(total, SMALL_INT), 0, 0),
        "hist": history.merged(taught, start),
        "clas": join_names(classes),
        "cats": join_categories(categories),
        **kept.merge(devices, classes),
        **rule.merge(start, taught, classes, categories),
    }
    device = learner(Model(assemble(base_of(start).sections | state, start.device.id)))
    if hasattr(rule, "finish"):
        rule.finish(device, devices)
    return saved(device)


def each_once(models: Sequence[Model], start: Model) -> list[int]:
    """The places of the models that have lessons of their own, without copies."""
    places: dict[bytes, int] = {}
    for place, model in enumerate(models):
        if lessons(model) > lessons(start):
            # SEQN also holds how far a serial batch had come, which two pulls may differ in.
            state = [data for tag, data in model.sections.items() if tag != "seqn"]
            places.setdefault(b"".join(state), place)
    return list(places.values())


def refuse_overlaps(models: Sequence[Model], places: list[int], start: Model) -> None:
    for i, j in combinations(places, 2):
        pair = models[i], models[j]
        if history.share_lessons(*pair, start):
            finding = "share lessons"
        elif any(history.may_come_from(one, other, start) for one, other in permutations(pair)):
            finding = "are of format 1 and may share lessons"
        else:
            continue
        raise TinybayesError(
            f"models {i + 1} and {j + 1} {finding}, which would count twice. If one came from the "
            f"other, leave out the earlier ({lessons(pair[0]):,} and {lessons(pair[1]):,} "
            "lessons); if both came from a third, name it with --start; if they were taught "
            "apart, give --separate"
        )


def renumber_kept_rows(model: Model, device: Any, categories: list[list[str]]) -> None:
    """Give the categories in a model's kept rows their merged numbers."""
    rows = np.frombuffer(device.kept.rows, np.uint8).reshape(-1, device.kept.width)
    for j, spec in enumerate(model.inputs):
        if spec.reach == CATEGORY:
            names, numbers = model.columns[spec.column].categories, np.arange(256)
            numbers[: len(names)] = [categories[spec.column].index(name) for name in names]
            rows[:, j] = numbers[rows[:, j]]


def difference(start: Model, model: Model) -> str | None:
    """Why `model` cannot have come from `start` by learning, if it cannot."""
    if [column.name for column in model.columns] != [column.name for column in start.columns]:
        return "its columns differ"
    if model.meta.get("kind") != start.meta.get("kind"):
        return f"its kind is {model.meta.get('kind')}, not {start.meta.get('kind')}"
    # A shard of format 1 has another id than one made from the same pattern now.
    if model.device.id != start.device.id and base_of(model).sections != base_of(start).sections:
        return "it was trained separately (train --like makes models that merge)"
    if not model.section("RULE"):
        return "it was built without learning"
    if lessons(model) < lessons(start) or model.classes[: len(start.classes)] != start.classes:
        return "it lacks lessons that the starting model has"
    return None


def united(lists: Iterable[Sequence[str]], room: int, what: str) -> list[str]:
    names = list(dict.fromkeys(name for names in lists for name in names))
    if len(names) > room:
        raise TinybayesError(
            f"the models have {len(names)} {what} in all, and room for only {room}"
        )
    return names
