"""A model of what is normal, as one of scikit-learn's outlier detectors."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from tinybayes.api import frames
from tinybayes.api.fitted import ModelEstimator
from tinybayes.api.state import Batch
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.settings import Settings
from tinybayes_board import NORMAL
from ubayes.kept import UNKNOWN


class AnomalyDetector(OutlierMixin, ModelEstimator):
    """What `tinybayes train --anomaly` makes. About `false_alarms` of normal rows are flagged."""

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Forget everything, then learn X as normal. `y` is ignored."""
        if self._is_read(X):
            return self._fit_read(X, None, groups)
        table = frames.tabular(X)
        if len(table) == 1:
            raise TinybayesError("one sample cannot show what is normal: give more rows")
        return self._fit_rows(Batch.checked(table, [NORMAL] * len(table), None, groups=groups))

    def partial_fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn more that is normal, by the board's rule. `y` is ignored."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, None, groups)
        batches = self._batches(X, None, groups)
        self._state.learn(replace(b, labels=np.full(len(b), UNLABELLED)) for b in batches)
        return self

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """1 for a normal row, window or recording, and -1 for an anomaly."""
        return np.where(self.unknown(X, groups), -1, 1)

    def score_samples(self, X: Any, groups: Any = None) -> np.ndarray:
        """The anomaly score, negated: the lower, the stranger."""
        return -self.anomaly(X, groups).astype(float)

    def decision_function(self, X: Any, groups: Any = None) -> np.ndarray:
        """Negative for an anomaly."""
        return self.score_samples(X, groups) - self.offset_

    @property
    def offset_(self) -> float:
        self._fitted()
        return 0.5 - UNKNOWN

    def _settings(self) -> Settings:
        return replace(super()._settings(), anomaly=True)

    def _batches(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Dataset]:
        """Labels may be as `predict` gives them."""
        if y is not None and set(np.ravel(y).tolist()) == {-1, 1}:
            y = np.where(np.equal(y, 1), NORMAL, "anomaly")
        return super()._batches(X, y, groups)
