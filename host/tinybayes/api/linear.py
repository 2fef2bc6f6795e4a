"""What the kinds share whose score is linear in X: multinomial, complement and Bernoulli."""

from collections.abc import Callable
from math import hypot, inf, isfinite
from typing import Any

import numpy as np
from scipy import sparse

from tinybayes.api import arguments
from tinybayes.api.base import QUEUE_ROWS
from tinybayes.api.discrete import DiscreteNB
from tinybayes.api.matrices import class_sums, product, zero_missing
from tinybayes.errors import TinybayesError

ALL = slice(None)


class LinearNB(DiscreteNB):
    """A row is counts, most of them often zero. In a dict, an absent key is a zero."""

    _statistics: tuple[str, ...] = ("_counts",)
    _accepts_sparse = True
    _predict_block = 4 * arguments.BLOCK_VALUES  # One product has few temporaries to keep in cache.
    _counts: np.ndarray
    _missing: np.ndarray
    # The least value that may be learned.
    _least = 0.0

    def learn_one(self, x: Any, y: Any, sample_weight: float = 1.0) -> None:
        """Learn one row: a dict, whose new keys become columns, or a sequence."""
        try:
            # Nearly every row is an ordinary dict. Anything else fails a step here.
            values = [*x.values()]
            if not (min(values) >= 0 <= sample_weight < inf and hypot(*values) < inf):
                raise ValueError
            k, known = self._index[y], self._columns
            try:
                columns = [*map(known.__getitem__, x)]
            except KeyError:
                if not known:  # The columns may have no names.
                    raise
                self._add_columns([name for name in x if name not in known])
                columns = [*map(known.__getitem__, x)]
            row = k, sample_weight, columns, values
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            row = self._unusual_record(x, y, sample_weight)
        queue = self._queue
        queue.append(row)
        if len(queue) >= QUEUE_ROWS:
            self._settle()

    @property
    def feature_count_(self) -> np.ndarray:
        self._settle()
        return self._counts

    @property
    def feature_log_prob_(self) -> np.ndarray:
        self._settle()
        return self._slopes(ALL)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self._least == 0
        return tags

    def _slopes(self, columns: Any) -> np.ndarray:
        """What one count in each of these columns adds to each class's score."""
        raise NotImplementedError

    def _numbers(self, x: Any, named: bool) -> list[float]:
        values = [*(x.values() if named else x)]
        try:
            if hypot(*values) < inf:
                return values
        except (TypeError, OverflowError):
            pass
        return [*map(arguments.number, values, x if named else range(len(x)))]

    def _unusual_record(self, x: Any, y: Any, weight: float) -> tuple[int, float, Any, Any]:
        x, named = self._row(x)
        values = self._numbers(x, named)
        keys = x if named else range(len(x))
        if values and not min(values) >= self._least:
            for key, value in zip(keys, values, strict=True):
                if value < self._least:
                    raise self._refuse_negative(key)
        k = self._admit(x, y, weight)
        return k, weight, [*map(self._columns.get, x)] if named else keys, values

    def _widen(self, count: int) -> None:
        """Left to `_count_queue`, since nearly every row of a text stream brings a new word."""

    def _count_queue(self) -> None:
        if new := self._width - self._counts.shape[1]:
            super()._widen(new)
        indices: list[int] = []
        columns: list[int] = []
        values: list[float] = []
        weights, lengths = [], []
        for k, weight, keys, counts in self._queue:
            indices.append(k)
            weights.append(weight)
            lengths.append(len(keys))
            columns += keys
            values += counts
        self._queue.clear()
        classes, shares = np.array(indices), np.array(weights, np.float64)
        self._rows += np.bincount(classes, shares, len(self._rows))
        cells = classes.repeat(lengths), np.array(columns, np.intp)
        self._count_cells(cells, np.array(values, np.float64), shares.repeat(lengths))

    def _count_cells(self, cells: Any, values: np.ndarray, weights: np.ndarray) -> None:
        """Add single values, in place, given the class and the column of each."""
        np.add.at(self._counts, cells, np.fmax(values, 0) * weights)

    def _count(self, X: Any, indices: np.ndarray, weights: np.ndarray | None) -> None:
        stored = X.data if sparse.issparse(X) else X
        if not stored.min(initial=0) >= self._least:
            X = zero_missing(X)[0]
            negative = (self._least > X).nonzero()[1]
            if len(negative):
                raise self._refuse_negative(self._name(negative.min()))
        self._counts = self._counts + class_sums(X, indices, weights, len(self._labels))

    def _all_slopes(self) -> np.ndarray:
        if "slopes" not in self._cache:
            # BLAS multiplies a thin matrix up to twice as fast in this order.
            self._cache["slopes"] = np.asfortranarray(self._slopes(ALL))
        return self._cache["slopes"]

    def _relative(self, X: Any) -> np.ndarray:
        if len(self._labels) != 2 or not sparse.issparse(X):
            return self._joint(X)
        # A sparse matrix times one vector is twice as fast as times two.
        scores = np.zeros((2, X.shape[0]))
        scores[1] = self._weigh(X, lambda table: table[1] - table[0])
        scores += self._offset()[:, None]
        return scores

    def _likelihood(self, X: Any) -> np.ndarray:
        return self._weigh(X, lambda table: table)

    def _weigh(self, X: Any, view: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Multiply X by some view of the tables of classes by columns."""
        slopes = view(self._all_slopes())
        with np.errstate(over="ignore", invalid="ignore"):
            scores = product(slopes, X)
            # Checking the scores is far cheaper than checking X, and NaN spreads to them.
            if not isfinite(np.linalg.norm(scores)):
                scores = product(slopes, zero_missing(X)[0])
                if not np.isfinite(scores).all():
                    raise TinybayesError(arguments.INFINITE)
        return scores

    def _entries(self, x: Any) -> tuple[Any, np.ndarray]:
        """One row's known columns, and their values."""
        x, named = self._row(x)
        columns: Any = ALL
        if named:
            known = self._columns
            if not x.keys() <= known.keys():
                x = {key: value for key, value in x.items() if key in known}
            columns = np.array([*map(known.get, x)], np.intp)
        return columns, np.array(self._numbers(x, named), np.float64)

    def _likelihood_one(self, x: Any) -> np.ndarray:
        columns, values = self._entries(x)
        values[values != values] = 0
        return self._slopes(columns) @ values
