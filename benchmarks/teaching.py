"""What the learning benchmarks share: default models, and lessons on Unix MicroPython."""

import json
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tests.beds import run_on_unix, unix_architecture
from tinybayes import data
from tinybayes.data.convert import join
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.model import Model
from tinybayes.settings import Settings
from tinybayes.train.jobs import train_on
from tinybayes_board.flash.bundle import bundle

SCRIPT = (Path(__file__).parent / "on_board" / "lessons.py").read_text(encoding="utf-8")


class Course(NamedTuple):
    """Rows by number, with the labels that they are given, repeated up to `count` lessons."""

    rows: np.ndarray
    labels: np.ndarray | None = None  # None for the rows' own
    count: int = 0  # 0 for once each


def settings_for(folder: Path) -> Settings:
    if folder.parent.name == "events":
        return Settings(events=True)
    if folder.parent.name == "machines":
        return Settings(window=1024 if folder.name == "bearing" else 128)
    return Settings(window=128, hop=64) if folder.parent.name == "streams" else Settings()


def split_of(folder: Path) -> tuple[Path, Path]:
    """Where a set's training and test data are."""
    for names in (("train", "test"), ("datatraining.txt", "datatest.txt")):
        if (folder / names[0]).exists():
            return folder / names[0], folder / names[1]
    return folder / "train.csv", folder / "test.csv"


def train(path: Path, settings: Settings) -> Model:
    options = data.Options(stream=settings.takes_samples)
    return train_on(data.read_training([path], options), settings, validate=False).model


@cache
def default_model(folder: Path, without: str | None = None, tenth: int | None = None) -> Model:
    """Trained on all of a set's training data, or without a class, or on a seeded tenth."""
    path, settings = split_of(folder)[0], settings_for(folder)
    if without is None and tenth is None:
        return train(path, settings)
    frame = pl.read_csv(path, infer_schema=False)
    if tenth is None:
        frame = frame.filter(pl.col("label").str.strip_chars() != without)
    else:
        frame = frame[np.sort(in_random_order(len(frame), tenth)[: len(frame) // 10])]
    with tempfile.TemporaryDirectory() as scratch:
        frame.write_csv(Path(scratch, "train.csv"))
        return train(Path(scratch, "train.csv"), settings)


def in_random_order(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count)


def read(model: Model, path: Path) -> Dataset:
    reader = data.read_for(model, [path], data.Options(), labelled=True, grow=True)
    return join([rows for _, rows in reader])


def rows_in(model: Model, path: Path) -> Dataset:
    """The labelled rows that the model scores in a file: a stream's windows, or its takes."""
    if model.section("FRAM"):
        from tinybayes.signal import windowing

        rows = windowing.windows(model, read(model, path))[0]
    else:
        rows = read(model, path)
    return rows.take(rows.labels != UNLABELLED)


def hits(model: Model, rows: Dataset) -> np.ndarray:
    """100 for each row that the model gets right, and 0 for the others."""
    guesses = np.array(model.classes)[model.predict(rows).best]
    return 100.0 * (guesses == np.array(rows.classes)[rows.labels])


def board_files(model: Model, rows: Dataset, arch: str | None) -> dict[str, bytes]:
    # Categories go by their numbers, since names take a board far longer.
    given = data.board_rows(rows) if rows.texts else rows.values.tolist()
    values = [[None if x != x else x for x in row] for row in given]
    return {**bundle(model.data, arch), "rows.json": json.dumps(values).encode()}


def teach(model: Model, rows: Dataset, courses: Sequence[Course]) -> list[Model]:
    """What each course makes of the model."""
    files, plans = board_files(model, rows, unix_architecture()), []
    for i, (numbers, labels, count) in enumerate(courses):
        pairs = np.c_[numbers, rows.labels[numbers] if labels is None else labels]
        files[f"{i}.bin"] = pairs.astype("<u4").tobytes()
        plans.append((f"{i}.bin", count or len(numbers)))
    output = run_on_unix(files, f"{SCRIPT}\nteach({rows.classes!r}, {plans!r})", "64m")
    return [Model(bytes.fromhex(line)) for line in output.split()]
