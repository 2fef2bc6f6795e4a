"""What the five float estimators share: classes, columns, priors, and scores into predictions."""

import math
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from tinybayes.api import arguments
from tinybayes.api.matrices import first_best, log_softmax, softmax
from tinybayes.dataset import Column, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_COLUMNS
from tinybayes.model import Model
from tinybayes.train.plain.transcription import Transcription

# `learn_one` only checks and queues a row. The queue is counted when this full, or when read.
QUEUE_ROWS = 1024
# What `fit` keeps of its rows, to check a saved model by and to give it an unknown flag.
FEWEST_KEPT, MOST_KEPT, KEPT_VALUES = 200, 2000, 200_000
MOST_CHECKED = 10_000


class NaiveBayes(ClassifierMixin, BaseEstimator):
    """Counts are the state. Whatever is derived from them is cached until they change."""

    # The attributes that hold statistics, as arrays of classes by columns.
    _statistics: tuple[str, ...] = ()
    _kind: str  # As `train` calls it.
    _accepts_sparse = False
    _accepts_names = False
    _predict_block = arguments.BLOCK_VALUES
    classes_: np.ndarray

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, then learn these rows."""
        self._learn(X, y, None, sample_weight, afresh=True)
        self._log_prior()  # Refuses priors that do not match the classes.
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. A new class may appear at any time, so `classes` is optional."""
        self._learn(X, y, classes, sample_weight, afresh=not self.__sklearn_is_fitted__())
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        X = self._rows_to_score(X)
        best = np.empty(X.shape[0], np.intp)
        for place, block in arguments.blocks(X, len(self._labels), self._predict_block):
            best[place] = first_best(self._relative(block))
        return self.classes_.take(best)

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log P(row, class), as rows by classes."""
        return self._per_class(X, self._joint)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """log P(class | row), as rows by classes."""
        return self._per_class(X, lambda block: log_softmax(self._relative(block)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """P(class | row), as rows by classes."""
        return self._per_class(X, lambda block: softmax(self._relative(block)))

    def predict_one(self, x: Any) -> Any:
        """The class of one row, a dict or a sequence. None until a row has been learned."""
        if not self.__sklearn_is_fitted__():
            return None
        return self._labels[self._joint_one(x).argmax()]

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        """Each class's probability for one row."""
        if not self.__sklearn_is_fitted__():
            return {}
        return dict(zip(self._labels, softmax(self._joint_one(x)).tolist(), strict=True))

    def to_model(
        self, budget: int | str | None = None, label: str = "label", rows: Any = None
    ) -> Model:
        """The integer model that a board runs, if it agrees with this one on 99% of rows.

        That is checked on `rows`, or on those that `fit` kept. They also give the unknown flag.
        """
        from tinybayes.api import saving  # It needs the trainer, which is slow to import.

        self._settle()
        X = np.zeros((0, self._width))
        if rows is not None:
            X = self._rows_to_score(rows)
            X = X[spread_over(X.shape[0], MOST_CHECKED)]
        elif self._kept and np.array_equal(self._kept[1], self._rows):
            X = self._kept[0] if self._kept[0].shape[1] == self._width else X
        answers = self._joint(X).argmax(axis=0) if X.shape[0] else np.zeros(0)
        return saving.to_model(self, self._as_numbers(X), answers, budget, label)

    def save(
        self,
        path: str | os.PathLike[str],
        budget: int | str | None = None,
        label: str = "label",
        rows: Any = None,
    ) -> None:
        """Write `to_model()` as a `.bayes` file."""
        self.to_model(budget, label, rows).save(path)

    @property
    def class_count_(self) -> np.ndarray:
        self._settle()
        return self._rows

    @property
    def class_log_prior_(self) -> np.ndarray:
        self._settle()
        return self._log_prior()

    @property
    def n_features_in_(self) -> int:
        return self._width

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._columns or not all(isinstance(name, str) for name in self._columns):
            raise AttributeError("the columns have no names")
        return np.array(list(self._columns), object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._accepts_sparse
        return tags

    # What each kind supplies

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _given_priors(self) -> Any:
        """A share for each class, or None to learn them."""
        raise NotImplementedError

    def _count(self, X: Any, indices: np.ndarray, weights: np.ndarray | None) -> None:
        """Add a block of rows. It must replace the statistics, not change them in place."""
        raise NotImplementedError

    def _count_queue(self) -> None:
        """Add the rows that `learn_one` queued, and empty the queue."""
        raise NotImplementedError

    def _likelihood(self, X: Any) -> np.ndarray:
        """log P(row | class) for a block, as classes by rows."""
        raise NotImplementedError

    def _likelihood_one(self, x: Any) -> np.ndarray:
        raise NotImplementedError

    def _transcriptions(self, rows: Dataset) -> Iterable[Transcription]:
        """Its log-probabilities as a board's tables, the coarsest first."""
        raise NotImplementedError

    def _column(self, j: int, name: str) -> Column:
        return Column(name)

    def _as_numbers(self, X: Any) -> Any:
        return X

    # Learning

    def _start(self, width: int, names: list[Any] | None) -> None:
        self._check_parameters()
        self.__dict__.pop("classes_", None)
        self._width = width
        self._columns = {name: j for j, name in enumerate(names or ())}
        self._labels: list[Any] = []
        self._index: dict[Any, int] = {}
        self._rows = np.zeros(0)
        self._queue: list[Any] = []
        # Some rows, and the class counts at which they stand for all the rows.
        self._kept: tuple[Any, np.ndarray] | None = None
        self._cache: dict[str, Any] = {}
        for name in self._statistics:
            setattr(self, name, np.zeros((0, width)))

    def _learn(self, X: Any, y: Any, declared: Any, sample_weight: Any, afresh: bool) -> None:
        names = arguments.column_names(X)
        X = self._matrix(X) if afresh else self._rows_to_score(X)
        classes, indices = arguments.labels(y, X.shape[0])
        weights = arguments.weights(sample_weight, X.shape[0])
        before = vars(self).copy()
        try:
            if afresh:
                self._start(X.shape[1], names)
            if declared is not None:
                self._add_classes(np.unique(declared))
            self._add_classes(classes)
            if len(classes) < len(self._labels):
                indices = np.array([self._index[label] for label in classes.tolist()])[indices]
            self._count_rows(X, indices, weights)
            if afresh and self._width <= MAX_COLUMNS:
                most = min(MOST_KEPT, max(FEWEST_KEPT, KEPT_VALUES // self._width))
                kept = spread_over(len(indices), most)
                kept = kept if weights is None else kept[weights[kept] > 0]
                self._kept = X[kept], self._rows.copy()
        except BaseException:
            self.__dict__ = before  # A batch is learned whole or not at all.
            raise

    def _count_rows(self, X: Any, indices: np.ndarray, weights: np.ndarray | None) -> None:
        self._cache.clear()
        for place, block in arguments.blocks(X, len(self._labels)):
            self._count(block, indices[place], None if weights is None else weights[place])
        self._rows = self._rows + np.bincount(indices, weights, len(self._labels))

    def _add_classes(self, classes: np.ndarray) -> None:
        """Make room for those that are new, keeping `classes_` sorted."""
        new = [label for label in classes.tolist() if label not in self._index]
        if not new:
            return
        labels = arguments.in_order({*self._labels, *new})
        if self._labels:
            self._settle()
            classes = np.array(labels, np.result_type(classes, self.classes_))
        self._index = {label: k for k, label in enumerate(labels)}
        kept = [self._index[label] for label in self._labels]
        for name in ("_rows", *self._statistics):
            old = getattr(self, name)
            grown = np.zeros((len(labels), *old.shape[1:]))
            grown[kept] = old
            setattr(self, name, grown)
        self._labels, self.classes_ = labels, classes
        self._cache.clear()

    def _add_columns(self, names: list[Any]) -> None:
        self._widen(len(names))
        for name in names:
            self._columns[name] = len(self._columns)
        self._width = len(self._columns)
        self._cache.clear()

    def _widen(self, count: int) -> None:
        for name in self._statistics:
            old = getattr(self, name)
            setattr(self, name, np.concatenate([old, np.zeros((len(old), count))], axis=1))

    def _row(self, x: Any) -> tuple[Any, bool]:
        """One row, and whether it is a dict. Refuses one that cannot be matched to the columns."""
        fitted = self.__sklearn_is_fitted__()
        x = arguments.single_row(x, not fitted or bool(self._columns))
        named = type(x) is dict
        if fitted and not named:
            arguments.check_width(self, len(x), self._width)
        elif fitted and self._width and not self._columns:
            raise TinybayesError(arguments.UNNAMED)
        return x, named

    def _admit(self, x: Any, y: Any, weight: float) -> int:
        """Make room for one checked row's class and columns, and return the class's index."""
        if not 0 <= weight < math.inf:
            raise TinybayesError("a weight must be finite and not negative")
        named = type(x) is dict
        if not self.__sklearn_is_fitted__():
            self._start(0 if named else len(x), None)
        if y not in self._index:
            if np.ndim(y):
                raise TinybayesError(f"a label is a name or a number, not {y!r}")
            self._add_classes(np.array([y], object if y is None else None))
        if named and (new := [name for name in x if name not in self._columns]):
            self._add_columns(new)
        return self._index[y]

    def _settle(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} has learned no rows: call fit first")
        if self._queue:
            self._cache.clear()
            self._count_queue()

    # Predicting

    def _matrix(self, X: Any) -> Any:
        return arguments.matrix(X, self._accepts_sparse, self._accepts_names)

    def _rows_to_score(self, X: Any) -> Any:
        self._settle()
        if self._columns:
            X = arguments.select(X, list(self._columns))
        X = self._matrix(X)
        arguments.check_width(self, X.shape[1], self._width)
        return X

    def _log_prior(self) -> np.ndarray:
        """A class with no rows gets -inf, whatever its share, so that it never wins."""
        if "prior" not in self._cache:
            given = self._given_priors()
            if given is None:
                shares = self._rows / (self._rows.sum() or 1)
            else:
                shares = np.asarray(given, np.float64)
                if shares.shape != self._rows.shape:
                    raise TinybayesError(f"{shares.size} priors for {len(self._rows)} classes")
                if not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
                    raise TinybayesError("priors must be finite, not negative, and not all zero")
                shares = shares * (self._rows > 0)
            if np.count_nonzero(shares) == len(shares):
                self._cache["prior"] = np.log(shares)
            elif shares.any():
                self._cache["prior"] = np.log(
                    shares, np.full(len(shares), -np.inf), where=shares > 0
                )
            else:
                raise TinybayesError("no class has both rows and a prior above zero")
        return self._cache["prior"]

    def _offset(self) -> np.ndarray:
        """What each class's score starts from."""
        return self._log_prior()

    def _joint(self, X: Any) -> np.ndarray:
        scores = self._likelihood(X)
        if np.count_nonzero(offset := self._offset()):  # The complement kind has none.
            scores += offset[:, None]
        return scores

    def _relative(self, X: Any) -> np.ndarray:
        """Scores that may be off by a constant per row, which no prediction depends on."""
        return self._joint(X)

    def _joint_one(self, x: Any) -> np.ndarray:
        self._settle()
        return self._likelihood_one(x) + self._offset()

    def _per_class(self, X: Any, score: Callable[[Any], np.ndarray]) -> np.ndarray:
        X = self._rows_to_score(X)
        result = np.empty((X.shape[0], len(self._labels)))
        for place, block in arguments.blocks(X, len(self._labels)):
            result[place] = score(block).T
        return result


def spread_over(rows: int, most: int) -> np.ndarray:
    """The places of at most so many rows, in order."""
    if rows <= most:
        return np.arange(rows)
    # Multiples of the golden ratio spread evenly, and keep step with no pattern of classes.
    return np.sort((np.arange(most) * 0.6180339887498949 % 1 * rows).astype(np.intp))
