"""Learning in the field: the promise, the gains, and time and heap on the emulated Pico."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import markdown
from benchmarks.teaching import (
    SCRIPT,
    Course,
    board_files,
    default_model,
    hits,
    in_random_order,
    read,
    rows_in,
    split_of,
    teach,
    train,
)
from tests.beds import PICO_FIRMWARE, run_on_pico
from tinybayes.dataset import Dataset
from tinybayes.model import Model
from tinybayes.settings import Settings
from tinybayes.signal import windowing

TABLES = ("penbased", "satimage", "segment", "vehicle")
# `pump` has only normal rows to train on, and `fruit` no test file.
PROMISED = ("tables/*", "mixed/*", "text/*", "wild/occupancy", "streams/*", "machines/*_fan")
PROMISED += ("machines/bearing", "sound/*", "events/*")
DRAWS = 5  # Of each random choice: one draw is good to only a few points.
MANY_LESSONS = 1_000_000
MOST_CLASSES = 10  # That are left out, or taught alone, in turn
TAUGHT = ("Recall", "Flagged unknown", "Old classes", "Before", "Trained on all")


def with_mean(header: list[str], figures: Mapping[str, Any]) -> np.ndarray:
    mean = np.mean(list(figures.values()), axis=0)
    rows = {**figures, "**mean**": mean}.items()
    markdown(header, [[name, *(f"{value:.1f}" for value in row)] for name, row in rows])
    return mean


def hard_courses(model: Model, rows: Dataset) -> dict[str, list[Course]]:
    """Ways to teach a model its own training rows that could harm it."""
    random, labels, count = np.random.default_rng(0), rows.labels, len(rows)
    everything, classes = np.arange(count), np.unique(labels)
    hardest = np.argsort(model.predict(rows).log_probabilities[everything, labels], kind="stable")
    wrong = []
    for k in random.choice(classes, DRAWS):
        picked = random.choice(count, 10)
        others = [random.choice(classes[classes != label]) for label in labels[picked]]
        run = np.flatnonzero(labels == k)
        run = run[random.integers(max(1, len(run) - 10)) :][:10]
        wrong += [Course(picked, np.array(others))]
        wrong += [Course(run, np.full(len(run), random.choice(classes[classes != k])))]
        wrong += [Course(np.repeat(picked[:3], 3), np.repeat(others[:3], 3))]
    repeated = [*hardest[:DRAWS], *random.choice(count, DRAWS)]
    return {
        "One row 200 times": [Course(np.array([i]), count=200) for i in repeated],
        "One class only": [
            Course(np.flatnonzero(labels == k), count=2000) for k in classes[:MOST_CLASSES]
        ],
        "Sorted by class": [Course(np.argsort(sign * labels, kind="stable")) for sign in (1, -1)],
        "In time order": [Course(everything)],
        "A million lessons": [Course(random.permutation(count), count=MANY_LESSONS)],
        "Its mistakes only": [
            Course(hardest[: max(1, (hits(model, rows) == 0).sum())], count=2000)
        ],
        "Ten wrong labels": wrong,
    }


def worst_changes(folder: Path) -> dict[str, float]:
    model = default_model(folder)
    known, test = (rows_in(model, path) for path in split_of(folder))
    before, courses = hits(model, test).mean(), hard_courses(model, known)
    taught = iter(teach(model, known, sum(courses.values(), [])))
    worst = {
        name: min(hits(next(taught), test).mean() for _ in each) - before
        for name, each in courses.items()
    }
    return {"Accuracy, %": before, **worst, "Right after three, %": corrected(model, test)}


def corrected(model: Model, test: Dataset) -> float:
    """The share of some mistakes that are put right by correcting each three times."""
    mistakes = np.flatnonzero(hits(model, test) == 0)[: 2 * DRAWS, None]
    taught = teach(model, test, [Course(row, count=3) for row in mistakes])
    after = [hits(each, test.take(row)) for each, row in zip(taught, mistakes, strict=True)]
    return float(np.mean(after)) if after else np.nan


def promise(data: Path) -> None:
    folders = [folder for pattern in PROMISED for folder in sorted(data.glob(pattern))]
    figures = {folder.relative_to(data).as_posix(): worst_changes(folder) for folder in folders}
    markdown(
        ["The worst change, in points", *next(iter(figures.values()))],
        [[name, *(f"{value:.1f}" for value in row.values())] for name, row in figures.items()],
    )


def from_a_tenth(folder: Path, seed: int) -> list[float]:
    start, full = default_model(folder, tenth=seed), default_model(folder)
    known, test = (rows_in(start, path) for path in split_of(folder))
    rest = in_random_order(len(known), seed)[len(known) // 10 :]
    by_class = rest[np.argsort(known.labels[rest], kind="stable")]
    models = start, *teach(start, known, [Course(rest), Course(by_class)]), full
    return [hits(model, test).mean() for model in models]


def adapting(data: Path) -> None:
    figures = {
        name: np.mean([from_a_tenth(data / "tables" / name, seed) for seed in range(DRAWS)], axis=0)
        for name in TABLES
    }
    stages = ["Trained on a tenth", "The rest learned", "Sorted by class", "Trained on all"]
    mean = with_mean(["Accuracy, %", *stages], figures)
    pooled, *each = ((row[1] - row[0]) / (row[3] - row[0]) for row in (mean, *figures.values()))
    shares = ", ".join(f"{name} {share:.0%}" for name, share in zip(TABLES, each, strict=True))
    print(f"Learning recovers {pooled:.0%} of the mean gap: {shares}.\n")


def each_class_taught(folder: Path, rows: int, draws: int) -> np.ndarray:
    """The taught class's recall and share still unknown, and the old classes' accuracy.

    A table's rows are drawn at random; a stream's windows and takes come as they were recorded.
    """
    full, figures = default_model(folder), []
    full_hits = hits(full, rows_in(full, split_of(folder)[1]))
    for name in full.classes[:MOST_CLASSES]:
        model = default_model(folder, without=name)
        known, test = (rows_in(model, path) for path in split_of(folder))
        members = np.flatnonzero(np.array(known.classes)[known.labels] == name)
        if not model.section("FRAM"):
            members = members[in_random_order(len(members), 0)]
        courses = [Course(members[at : at + rows]) for at in range(0, len(members), rows)[:draws]]
        new, before = np.array(test.classes)[test.labels] == name, hits(model, test)
        for taught in teach(model, known, courses):
            after, unknown = hits(taught, test), 100 * taught.predict(test).unknown[new].mean()
            old = (each[~new].mean() for each in (after, before, full_hits))
            figures.append([after[new].mean(), unknown, *old])
    return np.mean(figures, axis=0)


def new_classes(data: Path) -> None:
    figures = {name: each_class_taught(data / "tables" / name, 20, DRAWS) for name in TABLES}
    with_mean(["A class taught from 20 rows, %", *TAUGHT], figures)


def gestures(data: Path) -> None:
    names = "gestures", "exercises"
    figures = {name: each_class_taught(data / "streams" / name, 10, 1) for name in names}
    with_mean(["A gesture taught from ten windows, %", *TAUGHT], figures)


def takes(data: Path) -> None:
    names = "letters", "air_digits", "uwave", "vowels"
    figures = {name: each_class_taught(data / "events" / name, 5, 2) for name in names}
    with_mean(["A gesture taught from five takes, %", *TAUGHT], figures)


def new_wearer(model: Model, samples: Dataset) -> list[float]:
    """Error on later windows: before, then after ten per class given class by class, or mixed."""
    rows, last = windowing.windows(model, samples)
    members = [np.flatnonzero(rows.labels == k) for k in np.unique(rows.labels)]
    lessons = np.concatenate([windows[:10] for windows in members])
    length = model.device.window
    later = rows.take(np.concatenate([own[last[own] >= last[own[9]] + length] for own in members]))
    courses = Course(lessons), Course(lessons[in_random_order(len(lessons), 0)])
    return [100 - hits(each, later).mean() for each in (model, *teach(model, rows, courses))]


def wearers(data: Path) -> None:
    folder = data / "streams" / "shoulder"
    model = default_model(folder)
    samples, who = read(model, folder / "test.csv"), pl.read_csv(folder / "test.csv")["subject"]
    figures = {
        f"wearer {w}": new_wearer(model, samples.take((who == w).to_numpy())) for w in who.unique()
    }
    stages = ["Before", "Taught class by class", "Taught in mixed order"]
    with_mean(["Error on a new wearer, %", *stages], figures)


def on_pico(model: Model, rows: Dataset, accelerated: bool, untimed: int = 1) -> list[int]:
    files = board_files(model, rows, "armv6m")
    files = {path: data for path, data in files.items() if accelerated or "kernel_" not in path}
    labels = [rows.classes[k] for k in rows.labels]
    lessons, facts = json.loads(run_on_pico(files, f"{SCRIPT}\nmeasure({labels!r})"))
    times, allocated = np.array(lessons[untimed - 1 :]).T
    milliseconds = (round(facts[name] / 1000) for name in ("load", "start", "save"))
    lesson = round(times.mean()), round(np.median(times)), times.max(), allocated.max()
    return [len(model.starts) - 1, *lesson, facts["predict"], *milliseconds, facts["heap"]]


def pico(data: Path) -> None:
    if not PICO_FIRMWARE:
        print("Set PICO_FIRMWARE to time lessons on the emulated Pico.")
        return
    folder = data / "tables" / "penbased"
    full, tenth = default_model(folder), default_model(folder, tenth=0)
    without = default_model(folder, without=full.classes[-1])
    test, others = (rows_in(model, folder / "test.csv") for model in (full, without))
    some = test.take(in_random_order(len(test), 0)[:150])
    new = others.take(np.flatnonzero(others.labels == len(without.classes))[:20])
    own = full.predict(test).log_probabilities[np.arange(len(test)), test.labels]
    hardest = np.argsort(own, kind="stable")
    pinned = test.take(np.r_[hardest[[0, 0, 0]], in_random_order(len(test), 0)[:30]])
    cases: dict[str, tuple[Any, ...]] = {
        "trained on all": (full, some, True),
        "the same, no accelerator": (full, some.take(slice(50)), False),
        "its hardest rows, once it corrects": (full, test.take(hardest[:45]), True, 15),
        "with a row pinned": (full, pinned, True, 3),
        "trained on a tenth": (tenth, some, True),
        "a new class": (without, new, True),
        "`--kind gaussian`": (
            train(folder / "train.csv", Settings("gaussian")),
            some.take(slice(30)),
            True,
        ),
    }
    header = ["penbased, emulated Pico", "Tables", "Lesson, mean µs", "Median", "Longest"]
    header += [
        "Bytes allocated",
        "Predict afterwards, µs",
        "Import and load, ms",
        "Start learning",
        "Save",
    ]
    markdown([*header, "Heap, bytes"], [[name, *on_pico(*case)] for name, case in cases.items()])


def main(data: Path) -> None:
    for part in (promise, adapting, new_classes, gestures, takes, wearers, pico):
        part(data)
