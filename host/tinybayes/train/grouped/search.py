"""Chooses each table's tests against the errors of the tables before it."""

from typing import NamedTuple

import numpy as np

from tinybayes.model.cells import Input, Test
from tinybayes.progress import Progress
from tinybayes.train.grouped.candidates import Candidates, Pool
from tinybayes.train.grouped.shape import Shape
from tinybayes.train.grouped.values import Tables, softmax
from ubayes.format import DIFFERENCE, SUM

MOST_KEPT = 0.8  # No row is certain to be in the sample that a table's tests are chosen on.
LEAST_POOL = 150
# The tables share this many full steps among them, so that the first leave the last a say.
FULL_STEPS, LONGEST_STEP = 15, 0.8
# A test on an unread input must be this much better: an input costs bytes, time and a sensor.
NEW_INPUT_DISCOUNT = 0.95
ROWS_PER_REFIT, REFIT_STEPS = 400, 5
# With few rows, NumPy's calls cost more than their work, so a rough search grows several at once.
FEW_ROWS, FEWEST_ROUNDS = 2500, 8
# A round heeds the errors of at most so many classes.
MOST_CLASSES = 20
BIT_VALUES = np.uint8(128) >> np.arange(8, dtype=np.uint8)


class Effort(NamedTuple):
    sample: int  # About how many rows each table's tests are chosen on.
    pool: int  # The most tests that it picks from. Few rows get fewer: one for every four.
    refits: int  # The most times that all the tables so far are fitted together.
    abreast: int  # The most tables that grow side by side, blind to each other.


ROUGH, THOROUGH = Effort(700, 300, 3, 4), Effort(1500, 1000, 8, 1)


def read(test: Test) -> tuple[int, ...]:
    """The inputs that a test reads."""
    return (test.first, test.second) if test.operation in (SUM, DIFFERENCE) else (test.first,)


class Search:
    def __init__(
        self,
        inputs: list[Input],
        codes: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray,
        shape: Shape,
        effort: Effort,
        random: np.random.Generator,
    ) -> None:
        self.truth, self.weights, self.shape, self.random = truth, weights, shape, random
        self.codes = codes
        self.candidates = Candidates(inputs, codes, truth, random)
        self.used = np.zeros(len(inputs), bool)
        self.pool_size = min(max(len(weights) // 4, LEAST_POOL), effort.pool)
        self.effort = effort

    def run(
        self, penalty: float, progress: Progress
    ) -> tuple[list[list[Test]], np.ndarray, np.ndarray]:
        """Each table's tests, each row's cells, and rough values."""
        count, depth, _ = self.shape
        truth, weights = self.truth, self.weights
        between_refits = count // min(len(weights) // ROWS_PER_REFIT + 1, self.effort.refits) + 1
        tests: list[list[Test]] = []
        cells = np.zeros((count, len(weights)), np.uint8)
        values = np.zeros((count, 1 << depth, len(truth)), np.float32)

        def refit() -> np.ndarray:
            """Fitting all the tables together keeps the next from repeating what they could do."""
            tables = Tables(cells[: len(tests)], depth, truth, weights)
            so_far = values[: len(tests)]
            so_far[:] = tables.correct(so_far, 0 * so_far, penalty, REFIT_STEPS)
            return tables.scores(so_far)

        scores = np.zeros_like(truth) + np.log(truth @ weights)[:, None]
        while len(tests) < count:
            start, end = len(tests), min(len(tests) + self.abreast(), count)
            p = softmax(scores)
            slope, curvature = (truth - p) * weights, (p - p * p) * weights
            grown, cells[start:end] = self.grow(slope, curvature, penalty, end - start)
            tests += grown
            member = cells[start:end, None] == np.arange(1 << depth, dtype=np.uint8)[:, None]
            member = member.reshape(-1, len(weights)).astype(np.float32)
            newton = member @ slope.T / (member @ curvature.T + penalty)
            step = min(FULL_STEPS / count, LONGEST_STEP / (end - start) ** 0.5) * newton.clip(-3, 3)
            values[start:end] = step.reshape(end - start, 1 << depth, -1)
            scores += step.T @ member
            if end // between_refits > start // between_refits and end < count:
                scores = refit()
            progress(end / count)
        return tests, cells, values

    def abreast(self) -> int:
        """How many tables the next round grows. Together they must not read too many inputs."""
        if len(self.weights) > FEW_ROWS:
            return 1
        most = min(self.shape.tables // FEWEST_ROUNDS, self.effort.abreast)
        left = self.shape.inputs - int(self.used.sum())
        if left and self.shape.inputs < len(self.used):
            most = min(most, left // (2 * self.shape.depth))
        return max(1, most)

    def grow(
        self, slope: np.ndarray, curvature: np.ndarray, penalty: float, count: int
    ) -> tuple[list[list[Test]], np.ndarray]:
        """The tests of `count` tables, each from a pool of its own, and each row's cells."""
        rows, statistics = self.sample(slope, curvature)
        allowed = self.used | (np.count_nonzero(self.used) < self.shape.inputs)
        pool, passes = self.candidates.draw((count, self.pool_size), rows, allowed)
        first, second = self.candidates.source[pool.first], self.candidates.source[pool.second]
        paired = first != second
        cells = GrowingCells(passes, statistics)
        tables = np.arange(count)
        chosen = np.empty((count, self.shape.depth), np.intp)
        for level in range(self.shape.depth):
            if level:
                cells.split(chosen[:, level - 1])
            gain = cells.gains(penalty)
            if not self.used.all():
                new = (~self.used[second] & paired) + ~self.used[first] * np.float32(1)
                gain *= NEW_INPUT_DISCOUNT**new
                gain[new > self.shape.inputs - np.count_nonzero(self.used)] = -np.inf
            chosen[:, level] = best = gain.argmax(axis=1)
            self.used[first[tables, best]] = self.used[second[tables, best]] = True
        return self.candidates.settle(Pool(*(part[tables[:, None], chosen] for part in pool)))

    def sample(self, slope: np.ndarray, curvature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows, mostly the ill-fitted ones, and their statistics weighted to stand for all."""
        if len(slope) == 2:  # The second class mirrors the first.
            slope, curvature = slope[:1], curvature[:1]
        errors = np.abs(slope)
        if len(slope) > MOST_CLASSES:
            urgency = errors.sum(axis=1) * self.random.random(len(slope))
            heeded = urgency.argsort()[-MOST_CLASSES:]
            slope, curvature, errors = slope[heeded], curvature[heeded], errors[heeded]
        need = errors.sum(axis=0) + 1e-9
        chance = np.minimum(MOST_KEPT, need * (self.effort.sample / need.sum()))
        if len(need) < 50:
            chance[:] = 1
        rows = np.flatnonzero(self.random.random(len(need), np.float32) < chance)
        return rows, np.stack([slope.take(rows, 1), curvature.take(rows, 1)]) / chance[rows]


class GrowingCells:
    """The cells of some tables as tests split them, with what each further test would gain."""

    def __init__(self, passes: np.ndarray, statistics: np.ndarray) -> None:
        """`passes` is tables by tests by rows; `statistics`, two by classes by rows."""
        tables, tests, rows = passes.shape
        # Tests that every row passes make up the last byte, and give each cell's totals.
        padded = np.ones((tables, tests // 8 + 1, 8, rows), np.uint8)
        padded.reshape(tables, -1, rows)[:, :tests] = self.passes = passes
        # Rows first and eight tests to a byte, so that a cell's rows are quick to gather.
        self.packed = np.einsum("tbir,i->tbr", padded, BIT_VALUES).transpose(0, 2, 1).copy()
        self.statistics = statistics.reshape(-1, rows).T.copy()
        self.rows = [[np.arange(rows)] for _ in range(tables)]  # Of each cell of each table
        # Tables by cells by statistics by tests: summed over the cell's rows that pass.
        self.sums = np.array([[self.sum(table, np.arange(rows))] for table in range(tables)])

    def sum(self, table: int, rows: np.ndarray) -> np.ndarray:
        passes = np.unpackbits(self.packed[table].take(rows, axis=0), axis=1)
        return self.statistics.take(rows, axis=0).T @ passes.astype(np.float32)

    def split(self, tests: np.ndarray) -> None:
        """Split every cell of each table by its test. The smaller half's sums give the other's."""
        smaller = np.empty_like(self.sums)
        for table, test in enumerate(tests):
            passing = self.passes[table, test]
            cells = self.rows[table]
            for cell, rows in enumerate(cells[:]):
                own = passing[rows]
                few, cells[cell] = sorted((rows[own], rows[~own]), key=len)
                cells.append(few)
                smaller[table, cell] = self.sum(table, few)
        self.sums = np.concatenate([self.sums - smaller, smaller], axis=1)

    def gains(self, penalty: float) -> np.ndarray:
        """How much the loss would fall, to second order, if each test split every cell."""
        sums = self.sums.reshape(*self.sums.shape[:2], 2, -1, self.sums.shape[3])
        failing = sums[..., -1:] - sums

        def fall(sums: np.ndarray) -> np.ndarray:
            slopes, curvatures = sums[:, :, 0], sums[:, :, 1]
            return np.einsum("tckp,tckp->tp", slopes, slopes / (curvatures + penalty))

        gain = fall(sums) + fall(failing)
        gain -= gain[:, -1:]
        # The penalty favours a test that splits no cell, but a class taught later needs real ones.
        mixed = np.einsum("tckp,tckp->tp", sums[:, :, 1], failing[:, :, 1])
        gain[mixed < 1e-5 * (sums[:, :, 1, :, -1:] ** 2).sum(axis=(1, 2))] -= 1e9
        return gain[:, : self.passes.shape[1]]
