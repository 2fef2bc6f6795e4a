"""What a fitted `Classifier` holds: a model, its labels, and whatever it has yet to learn."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from tinybayes import learn as learning
from tinybayes.api import arguments, frames, labels, recordings
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.learn.lessons import learner, saved
from tinybayes.model import Model
from tinybayes.precision import Precision
from tinybayes.settings import Settings
from tinybayes.signal import windowing
from tinybayes.train import anomaly
from tinybayes.train.jobs import train_on
from tinybayes.train.trainer import Trained, train
from tinybayes_board.values import is_missing
from ubayes.rows import category_name

# Tests and bins are chosen once, so a model that starts from a trickle waits for this many rows.
WARM_UP_ROWS = 1000


@dataclass
class Batch:
    table: Any  # From `frames.tabular`.
    classes: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None = None

    @classmethod
    def checked(
        cls, table: Any, y: Any, sample_weight: Any, unlabelled: bool = False, groups: Any = None
    ) -> "Batch":
        rows = table.shape[0]
        if unlabelled and np.shape(y) == (rows,):
            given = np.array(y, object)
            known = np.array([not is_missing(label) for label in given])
            indices = np.full(rows, UNLABELLED)
            classes, indices[known] = arguments.labels(given[known].tolist(), int(known.sum()))
        else:
            classes, indices = arguments.labels(y, rows)
        if groups is not None:
            groups = recordings.numbered(recordings.per_row(groups, rows, "groups", "rows"))
        return cls(table, classes, indices, arguments.weights(sample_weight, rows), groups)

    def label(self, rows: Dataset, name_of: Callable[[Any], str]) -> Dataset:
        names = tuple(map(name_of, self.classes.tolist()))
        values = np.where(np.isinf(rows.values), np.nan, rows.values)  # As the file reader does.
        indices = self.indices.astype(np.int32)
        rows = replace(rows, weights=self.weights, groups=self.groups)
        return replace(rows, values=values, labels=indices, classes=names)


class State:
    def __init__(self, names: list[Any] | None, width: int) -> None:
        self.names = names
        self.width = width
        self.classes = np.empty(0)
        # The label of each class name.
        self.labels: dict[str, Any] = {}
        # The other way round, since a file may spell True as `TRUE` or `1`.
        self.class_names: dict[Any, str] = {}
        # Every row so far, until there are enough to settle the model's structure.
        self.early: list[Batch] = []
        self.early_rows = self.trained_rows = 0
        self.settings = Settings()
        self.types: Any = {}
        self.notes: list[str] = []
        self._model: Model | None = None
        # The board's runtime, holding single lessons that `_model` lacks.
        self._learner: Any = None

    @classmethod
    def of(cls, model: Model) -> "State":
        state = cls(None, 0)
        state.adopt(model)
        return state

    def adopt(self, model: Model) -> None:
        self.names, self.width = [column.name for column in model.columns], len(model.columns)
        self._model = model
        self.class_names = dict(zip(labels.of_model(model), model.classes, strict=True))
        self.add_labels(np.array(list(self.class_names)))

    @property
    def is_stream(self) -> bool:
        return bool(self._model and self._model.device.find("FRAM"))

    def reads(self, X: Any) -> bool:
        """Whether X is samples or files. To a text model, any string in a list is a text."""
        if self.is_stream:
            return True
        texts = self._model and any(column.kind == "text" for column in self._model.columns)
        return bool(recordings.paths_in(X)) and not (texts and np.ndim(X))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": self.model, "_learner": None}

    @property
    def model(self) -> Model:
        """The model with every row learned."""
        if self.trained_rows < self.early_rows:
            self.train_early()
        elif self._learner and self._learner.unsaved:
            self._model = saved(self._learner)
        assert self._model
        return self._model

    def united(self, classes: np.ndarray) -> np.ndarray:
        if not len(self.classes):
            return np.sort(classes)
        every = arguments.in_order({*self.classes.tolist(), *classes.tolist()})
        return np.array(every, np.result_type(self.classes, classes))

    def name_of(self, label: Any) -> str:
        return self.class_names.get(label) or category_name(label)

    def add_labels(self, classes: np.ndarray) -> None:
        self.classes = self.united(classes)
        any_new = len(self.classes) > len(self.class_names)
        self.labels = {self.name_of(label): label for label in self.classes.tolist()}
        self.class_names = {label: name for name, label in self.labels.items()}
        if any_new:
            labels.warn_of_lookalikes(self.labels)

    def train(self, batch: Batch) -> None:
        table = batch.table
        if isinstance(table, np.ndarray) and table.dtype.kind in "fiub" and not self.types:
            columns = frames.numeric_columns(table.shape[1])
        else:
            table = frames.to_frame(table)
            columns = frames.typed_columns(table, self.types)
        rows = batch.label(frames.dataset(table, columns), self.name_of)
        precision = Precision()
        for j, exact in frames.exact_numbers(table, columns):
            precision.watch(columns[j].name, exact, rows.labels)
        precision.check()
        settings = self.settings
        if self.early:  # A class that the settings name may be still to come.
            named = {n: least for n, least in settings.thresholds.items() if n in rows.classes}
            settings = replace(settings, thresholds=named)
            if isinstance(settings.priors, Mapping) and settings.priors.keys() - rows.classes:
                settings = replace(settings, priors="learned")
        if settings.anomaly:
            model = self.noted(anomaly.train(rows, settings))
        else:
            model = self.noted(train(rows, settings, validate=False))
        self._model = labels.recorded(model, batch.classes.tolist())
        self.add_labels(batch.classes)

    def train_read(self, X: Any, y: Any, groups: Any) -> None:
        """Train on files or samples."""
        read = recordings.for_training(X, y, groups, self.name_of, self.settings, self.types)
        model = self.noted(train_on(read, self.settings, validate=False))
        if y is not None:
            given = {self.name_of(label): label for label in distinct(y)}
            model = labels.recorded(model, [given.get(name, name) for name in model.classes])
        self.adopt(model)

    def noted(self, trained: Trained) -> Model:
        self.notes, size = trained.notes, trained.model.model_bytes
        if size > self.settings.budget:
            warnings.warn(
                f"the default budget would cost accuracy, so the model takes {size:,} bytes; "
                "give budget= to set a limit",
                stacklevel=5,
            )
        return trained.model

    def keep_early(self, batch: Batch) -> None:
        """`batch.table` is a polars frame."""
        self.add_labels(batch.classes)
        self.early.append(batch)
        self.early_rows += len(batch.indices)
        if self.early_rows >= WARM_UP_ROWS:
            self.train_early()
            self.early = []

    def train_early(self) -> None:
        parts = self.early
        frame = pl.concat([part.table for part in parts], how="diagonal_relaxed")
        indices = [self.classes.searchsorted(part.classes)[part.indices] for part in parts]
        weights = [np.ones(len(p.indices)) if p.weights is None else p.weights for p in parts]
        weighted = any(part.weights is not None for part in parts)
        joined = np.concatenate(weights) if weighted else None
        self.train(Batch(frame, self.classes, np.concatenate(indices), joined))
        self.trained_rows = self.early_rows

    def learn(self, batches: Iterable[Dataset]) -> None:
        """Learn all of these rows or samples, or none."""
        model, taught = self.model, 0
        for rows in batches:
            rows = windowing.windows(model, rows)[0] if self.is_stream else rows
            rows = rows if model.detects else rows.take(rows.labels != UNLABELLED)
            model, taught = learning.learn(model, rows), taught + len(rows)
        if not taught:
            raise TinybayesError("nothing has a label, so there is nothing to learn: give y")
        self._model, self._learner = model, None

    def teach(self, batch: Batch) -> None:
        self.united(batch.classes)  # Refuses labels of another type before anything is learned.
        rows = frames.dataset(batch.table, self.model.columns, grow=True)
        self.learn([batch.label(rows, self.name_of)])
        self.add_labels(batch.classes)

    def teach_read(self, X: Any, y: Any, groups: Any) -> None:
        """Teach files or samples. What has no label is left out."""
        given = {} if y is None else {self.name_of(label): label for label in distinct(y)}
        if given:
            self.united(np.array([*given.values()]))
        self.learn(recordings.for_model(self.model, X, y, groups, self.name_of, grow=True))
        if new := [name for name in self.model.classes if name not in self.labels]:
            read = new if self.classes.dtype.kind in "UO" else labels.parsed(new)
            self.add_labels(np.array([*map(given.get, new, read)]))

    def teach_one(self, values: list[Any], label: Any, weight: float) -> None:
        new = None
        if label not in self.class_names:
            new = self.united(np.array([label], object if label is None else None))
        if weight % 1:
            raise TinybayesError("a lesson's weight must be a whole number")
        if weight:
            self._learner = self._learner or learner(self.model)
            self.on_board(self._learner.learn, values, self.name_of(label), int(weight))
            if new is not None:
                self.add_labels(new)

    def remove(self, label: Any) -> None:
        if label not in self.class_names:
            raise TinybayesError(f"the model has no class {label!r}")
        device = learner(self.model)
        try:
            device.remove(self.class_names[label])
        except ValueError as error:
            raise TinybayesError(str(error)) from None
        self._model, self._learner = saved(device), None
        del self.labels[self.class_names.pop(label)]
        self.classes = self.classes[self.classes != label]

    def predict_one(self, values: list[Any]) -> Any:
        """The board's runtime, once it has predicted this row."""
        # Training for each row of a new stream would be slow, so it waits for the rows to double.
        if self.early and (
            self._model is None
            or self.early_rows >= 2 * self.trained_rows
            or (len(self._model.classes), len(self._model.columns))
            != (len(self.classes), self.width)
        ):
            self.train_early()
        assert self._model
        device = self._learner or self._model.device
        self.on_board(device.predict, values)
        return device

    def on_board(self, method: Any, values: list[Any], *more: Any) -> None:
        assert self._model
        if self.is_stream:
            raise TinybayesError(
                "a stream model takes whole recordings: use predict or partial_fit"
            )
        try:
            method([*map(frames.board_value, values, self._model.columns)], *more)
        except (ValueError, OverflowError) as error:
            raise TinybayesError(str(error)) from None


def distinct(y: Any) -> list[Any]:
    """The labels that y holds, in order, without the missing ones."""
    return arguments.in_order({x for x in np.asarray(y, object).tolist() if not is_missing(x)})
