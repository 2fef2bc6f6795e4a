"""Inputs and tests chosen on some rows, to which values can then be fitted."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model.cells import Input, Test, encode, outcome
from tinybayes.progress import Progress, unseen
from tinybayes.settings import Settings
from tinybayes.train.grouped import copies
from tinybayes.train.grouped.inputs import choose_inputs
from tinybayes.train.grouped.search import Effort, Search, read
from tinybayes.train.grouped.shape import Shape
from tinybayes.train.grouped.values import Tables
from tinybayes.train.sampling import prior_weights

BLANKED_WEIGHT = 0.25


class Coded(NamedTuple):
    """Rows as codes, laid out as inputs by rows. Coding them once serves every fold."""

    inputs: list[Input]
    codes: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    classes: int

    @classmethod
    def of(cls, rows: Dataset, settings: Settings) -> "Coded":
        inputs = choose_inputs(rows, settings.budget)
        if not inputs:
            raise TinybayesError("the grouped kind needs a numeric or categorical column")
        weights = prior_weights(rows, settings).astype(np.float32)
        return cls(
            inputs, encode(inputs, rows.values).codes, rows.labels, weights, len(rows.classes)
        )

    def take(self, rows: np.ndarray) -> "Coded":
        return self._replace(
            codes=self.codes.take(rows, axis=1),
            labels=self.labels[rows],
            weights=self.weights[rows],
        )


class Examples:
    """Coded rows and their altered copies, with their classes and weights."""

    def __init__(self, rows: Coded, random: np.random.Generator, error: float = 0) -> None:
        self.inputs, codes, labels, weights, classes = rows
        self.random = random
        # A few heavy rows are less evidence than many light ones, and so must meet more penalty.
        weights = weights * (weights.mean() / np.mean(weights**2))
        # The classes that have rows. The others are left out of the fitting.
        self.live = np.flatnonzero(np.bincount(labels, weights))
        more, origin = copies.nudged(self.inputs, codes, labels, error, random)
        codes, labels = np.hstack([codes, more]), np.append(labels, labels[origin])
        # Copies are no new evidence, so a row shares its weight with them.
        weights = np.append(weights, weights[origin]) * (len(weights) / len(labels))
        more, origin = copies.blanked(self.inputs, codes, random)
        self.codes = np.hstack([codes, more])
        self.truth = (np.append(labels, labels[origin]) == self.live[:, None]).astype(np.float32)
        self.weights = np.append(weights, BLANKED_WEIGHT * weights[origin])
        self.bias = np.full(classes, -np.inf)
        self.bias[self.live] = np.log(self.truth @ self.weights / self.weights.sum())


class Structure:
    def __init__(
        self,
        examples: Examples,
        shape: Shape,
        effort: Effort,
        penalty: float,
        progress: Progress = unseen,
    ) -> None:
        self.examples = examples
        inputs, codes, truth = examples.inputs, examples.codes, examples.truth
        search = Search(inputs, codes, truth, examples.weights, shape, effort, examples.random)
        self.tests, cells, self.rough_values = search.run(penalty, progress)
        self.tables = Tables(cells, shape.depth, truth, examples.weights)

    def locate(self, codes: np.ndarray) -> np.ndarray:
        """Each table's cell for each row, numbered through all the tables."""
        cells = np.array([outcome(table, codes) for table in self.tests])
        return cells + np.arange(len(cells))[:, None] * self.tables.shape[1]

    def scores(self, values: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Rows by classes of unnormalized log-probability."""
        scores = np.tile(self.examples.bias, (cells.shape[1], 1))
        values = values.reshape(-1, values.shape[2])
        scores[:, self.examples.live] += sum(values.take(at, axis=0) for at in cells)
        return scores


def keep_tested(
    inputs: list[Input], tests: list[list[Test]]
) -> tuple[list[Input], list[list[Test]]]:
    """Keep the inputs that are tested, the most tested first: the board reaches those fastest."""
    uses = Counter(j for table in tests for test in table for j in read(test))
    place = {j: at for at, (j, _) in enumerate(uses.most_common())}

    def moved(test: Test) -> Test:
        first, second, *_ = (*(place[j] for j in read(test)), test.second)
        return Test(test.operation, first, second, test.value)

    return [inputs[j] for j in place], [[moved(test) for test in table] for table in tests]
