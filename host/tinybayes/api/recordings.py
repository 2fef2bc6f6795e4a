"""Reads files, and samples in memory, by the rules that the command line uses."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tinybayes import data
from tinybayes.api import arguments, frames
from tinybayes.data.sound import CHANNEL, SOUND_SUFFIXES
from tinybayes.data.sources import files_in
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model import Model
from tinybayes.settings import Settings

MOST_CHANNELS = 64  # A longer row of numbers is a recording of one channel.
GROUP, LABEL = "tinybayes_recording", "tinybayes_label"


def is_sound(path: Any) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in SOUND_SUFFIXES


def paths_in(X: Any) -> list[Path] | None:
    """The files or folders that X names. Strings in a list are texts, unless they name sounds."""
    if isinstance(X, str | os.PathLike):
        if not os.path.exists(X):
            hint = "" if is_sound(X) else "; if that is a text, put it in a list"
            raise TinybayesError(f"there is no file {str(X)[:200]!r}{hint}")
        return [Path(X)]
    flat = isinstance(X, list | tuple) or getattr(X, "ndim", len(getattr(X, "shape", ()))) == 1
    if flat and len(X) and all(isinstance(each, os.PathLike) or is_sound(each) for each in X):
        return [*map(Path, X)]
    return None


def separate(X: Any) -> list[Any] | None:
    """X as separate recordings, each a file or a table, or None if it is one run of samples."""
    if paths := paths_in(X):
        files = [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]
        listed = not isinstance(X, str | os.PathLike) and files == paths
        return [*filter(is_sound, files)] or (files if listed else None)
    if not isinstance(X, list | tuple | np.ndarray) or not len(X) or not np.ndim(X[0]):
        return None
    ragged = getattr(X, "ndim", 1) == 1 and len({*map(len, X)}) > 1
    return list(X) if ragged or np.ndim(X[0]) > 1 or len(X[0]) > MOST_CHANNELS else None


def as_table(samples: Any) -> Any:
    """Samples by channels. A flat sequence is one channel."""
    flat = not hasattr(samples, "columns") and np.ndim(samples) == 1
    return frames.tabular(np.asarray(samples)[:, None] if flat else samples)


def per_row(values: Any, count: int, name: str, unit: str) -> list[Any]:
    if np.shape(values) != (count,):
        raise TinybayesError(f"X has {count:,} {unit}, but {name} has shape {np.shape(values)}")
    return np.asarray(values, object).tolist()


def to_frame(
    X: Any,
    y: Any,
    groups: Any,
    name_of: Callable[[Any], str],
    options: data.Options,
    names: list[str] | None = None,
) -> tuple[pl.DataFrame, data.Options]:
    """One frame of all the samples, and how to read it. `names` are for columns that have none."""
    takes = separate(X)
    tables = [as_table(each) for each in takes or [X]]
    named = arguments.column_names(tables[0]) is not None
    if len({table.shape[1] for table in tables}) > 1:
        raise TinybayesError("the recordings have different numbers of channels")
    if names and not named and tables[0].shape[1] != len(names):
        raise TinybayesError(f"X has {tables[0].shape[1]} channels; the model takes {len(names)}")
    parts = [frames.to_frame(table, None if named else names) for table in tables]
    frame = pl.concat(parts, how="diagonal_relaxed")
    options = replace(
        options, keep_case=True, stream=True, columns=() if named else tuple(frame.columns)
    )
    count, unit = (len(takes), "recordings") if takes else (len(frame), "samples")
    places = np.arange(count).repeat([*map(len, parts)] if takes else 1)
    if takes or groups is not None:
        numbers = places if takes else numbered(per_row(groups, count, "groups", unit))
        frame, options = (
            frame.with_columns(pl.Series(GROUP, numbers)),
            replace(options, group=GROUP),
        )
    if y is not None:
        labels = per_row(y, count, "y", unit)
        spelled = {x: None if arguments.is_missing(x) else name_of(x) for x in set(labels)}
        column = pl.Series(LABEL, [*map(spelled.get, labels)], pl.String).gather(places)
        frame = frame.drop("label", strict=False).with_columns(column)
        options = replace(options, label=LABEL)
    return frame, options


def numbered(groups: Any) -> np.ndarray:
    return np.unique(np.asarray(groups).astype(str), return_inverse=True)[1]


def for_training(
    X: Any, y: Any, groups: Any, name_of: Callable[[Any], str], settings: Settings, types: Any
) -> data.Training:
    """With separate recordings, `groups` are who made each."""
    paths = paths_in(X)
    options = data.Options(types=types).suiting(settings)
    if not paths:
        frame, options = to_frame(X, y, groups, name_of, options)
        if y is None and not settings.anomaly and "label" not in frame.columns:
            raise TinybayesError("y is None: give a label for each sample or recording")
        read = amended(data.from_frame(frame, options), lambda part: replace(part, label="label"))
    elif y is None:
        read = data.read_training(paths, options)
    elif all(map(is_sound, paths)):
        read = data.read_training(paths, replace(options, unlabelled=True))
        classes, indices = arguments.labels(y, len(paths))
        names, labels = tuple(map(name_of, classes.tolist())), indices.astype(np.int32)
        read = amended(read, lambda part: replace(part, classes=names, labels=labels[part.groups]))
    else:
        raise TinybayesError("folders and tables on disk hold their own labels, so give no y")
    if groups is not None and (paths or separate(X)):
        known = read.outline.recordings
        people = per_row(groups, len(known), "groups", "recordings")
        made = [replace(each, subject=str(who)) for each, who in zip(known, people, strict=True)]
        read = amended(read, lambda part: replace(part, recordings=made))
    for note in read.notes:
        warnings.warn(note, stacklevel=4)
    return read


def amended(read: data.Training, change: Callable[[Dataset], Dataset]) -> data.Training:
    return replace(read, outline=change(read.outline), parts=lambda: map(change, read.parts()))


def for_model(
    model: Model, X: Any, y: Any, groups: Any, name_of: Callable[[Any], str], grow: bool = False
) -> Iterator[Dataset]:
    """Batches in the model's columns. Classes that it lacks come after its own."""
    paths = paths_in(X)
    if paths and y is None:
        reader = data.read_for(model, paths, grow=grow)
        yield from (rows for _, rows in reader)
        for note in reader.notes:
            warnings.warn(note, stacklevel=4)
    elif paths:
        names = [*map(name_of, per_row(y, len(paths), "y", "files"))]
        classes = tuple(dict.fromkeys([*model.classes, *names]))
        for group, (path, name) in enumerate(zip(paths, names, strict=True)):
            for rows in for_model(model, path, None, None, name_of, grow):
                labels = np.full(len(rows), classes.index(name), np.int32)
                groups = np.full(len(rows), group)
                yield replace(rows, classes=classes, labels=labels, groups=groups)
    else:
        names = [column.name for column in model.columns]
        frame, options = to_frame(X, y, groups, name_of, frames.EXACT, names)
        rows = data.frame_for(model, frame, options)
        if model.columns[0].name == CHANNEL and 0 < np.abs(rows.values).max() < 1:
            raise TinybayesError("sound is 16-bit samples, as a board reads it: multiply by 32768")
        yield rows


def renumbered(rows: Dataset, known: tuple[str, ...]) -> Dataset:
    """The same labels, with a model's classes first."""
    classes = tuple(dict.fromkeys([*known, *rows.classes]))
    numbers = np.array([*map(classes.index, rows.classes), UNLABELLED], np.int32)
    return replace(rows, classes=classes, labels=numbers[rows.labels])
