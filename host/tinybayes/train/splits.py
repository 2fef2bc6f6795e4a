"""Divides rows into those to fit on and those to test on, so that the test is a fair one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.settings import Settings
from tinybayes.train.accuracy import Accuracy
from tinybayes.train.repeats import drifting_column, first_equals, originals
from tinybayes.train.sampling import pick, row_weights
from tinybayes.wording import some

MIN_ROWS = 10
MOST_VALUES = 4_000_000
MOST_INSPECTED = 20_000
SHUFFLED, GROUPS, BLOCKS = "shuffled", "groups", "blocks"
# Labels come in runs if they change less than this share as often as shuffled ones would.
RUNS = 0.4
# A class with more than this share of its rows in one block of time gets blocks of its own.
LOPSIDED = 0.75
MOST_NAMED = 5

Split = tuple[np.ndarray, np.ndarray]


class Folds(NamedTuple):
    rows: Dataset
    # Indices to fit on and to test on, for each fold; none if the rows are too few.
    splits: list[Split]
    # Per row. Rows that share a number, such as a recording's, are not independent.
    units: np.ndarray
    # How the rows were held out and why, in plain words.
    description: str = ""
    # Why a figure from these folds may mislead.
    caveats: tuple[str, ...] = ()

    @property
    def tested(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.splits])

    def accuracy(self, guesses: np.ndarray, noun: str = "rows") -> Accuracy:
        """The figure for the classes guessed for the `tested` rows."""
        rows, at = self.rows, self.tested
        return Accuracy.of(
            rows.labels[at], guesses, self.description, noun, self.units[at], row_weights(rows)[at]
        )


@dataclass(frozen=True)
class Splitter:
    """Holds out shuffled rows, whole groups or blocks of time. Copies go with their original."""

    scheme: str
    seed: int
    reason: str = ""
    # Rows on either side of a block that are not fitted on, since they overlap it.
    gap: int = 0

    @classmethod
    def suiting(cls, dataset: Dataset, seed: int, gap: int = 0) -> "Splitter":
        if dataset.groups is not None and np.ptp(dataset.groups):
            return cls(GROUPS, seed, "the parts of one are alike", gap)
        if gap or dataset.times is not None:
            return cls(BLOCKS, seed, "the data is in time order", gap)
        reason = sign_of_time_order(dataset)
        return cls(BLOCKS, seed, reason) if reason else cls(SHUFFLED, seed, "they are in no order")

    def folds(self, rows: Dataset, count: int, enough: int | None = None) -> Folds:
        """Shuffled folds are all alike, so those stop once they have tested `enough` rows."""
        testable = np.flatnonzero((rows.labels != UNLABELLED) & (row_weights(rows) > 0))
        fold, units = np.full((2, len(rows)), -1)
        if len(testable) < max(MIN_ROWS, 2 * len(np.unique(rows.labels[testable]))):
            return Folds(rows, [], units)
        labels = rows.labels[testable]
        # Windows of a steady signal are alike in any recording, so only exact copies count.
        original = testable[originals(rows.take(testable), near=not self.gap)]
        # A class that repeats so few rows could not be both learned and tested.
        different = np.bincount(labels, original == testable)
        repetitive = (different <= max(1, count * self.gap)) & (2 * different < np.bincount(labels))
        original = np.where(repetitive[labels], testable, original)
        distinct = testable[original == testable]
        fold[distinct], units[distinct], lone = self.assign(rows.take(distinct), count)
        fold[testable], units[testable] = fold[original], units[original]
        cut = np.isin(rows.labels, lone) | (self.scheme == BLOCKS)
        if enough and self.scheme == SHUFFLED:
            count = min(count, -(-enough * count // len(distinct)))
        splits, least = [], min(2, len(np.unique(labels)))
        for held in range(count):
            test = fold == held
            known = ~test & ~self.beside(test & cut, rows.labels)
            if self.gap:  # A class that the gap leaves no rows says nothing of the finished model.
                test &= np.isin(rows.labels, rows.labels[known])
            if test.any() and len(np.unique(labels[known[testable]])) >= least:
                splits.append((np.flatnonzero(known), np.flatnonzero(test)))
        all_cut = len(lone) == len(np.unique(labels))
        description = self.describe(all_cut, len(testable) - len(distinct))
        copied = np.flatnonzero(repetitive)
        return Folds(rows, splits, units, description, caveats(rows.classes, lone, copied))

    def beside(self, held: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The rows within the gap of a held-out row of their own class."""
        near = np.zeros(len(held), bool)
        for k in np.unique(labels[held]) if self.gap else ():
            own = labels == k
            reach = np.convolve(held & own, np.ones(2 * self.gap + 1))[self.gap :][: len(held)]
            near |= own & (reach > 0)
        return near

    def assign(self, rows: Dataset, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's fold and unit, and the classes whose only recording had to be cut up."""
        random, labels = np.random.default_rng(self.seed), rows.labels
        if self.scheme == SHUFFLED:
            return deal(labels, count, random), np.arange(len(rows)), labels[:0]
        order = np.arange(len(rows))
        if self.scheme == GROUPS and rows.groups is not None:
            _, first, units = np.unique(rows.groups, return_index=True, return_inverse=True)
            fold = deal(labels[first], count, random)[units]
            cut = lone = with_one(units, labels)
        else:
            order = order if rows.times is None else rows.times.argsort(kind="stable")
            fold, units = np.empty((2, len(rows)), np.intp)
            fold[order], units[order] = whole_runs(labels[order], count)
            shares = np.bincount(labels * count + fold, minlength=count * (labels.max() + 1))
            cut = (shares.reshape(-1, count).max(axis=1) > LOPSIDED * np.bincount(labels))[labels]
            lone = with_one(units, labels)
        for k in np.unique(labels[cut]):
            own = order[labels[order] == k]
            fold[own] = np.arange(len(own)) * count // len(own)
        return fold, units * count + fold, np.unique(labels[lone])

    def describe(self, all_cut: bool, copies: int) -> str:
        if self.scheme == GROUPS and all_cut:
            how = "held out in blocks, as each class has one recording"
        else:
            what = {SHUFFLED: "shuffled rows", GROUPS: "whole recordings", BLOCKS: "blocks"}
            how = f"held out {'as' if self.scheme != BLOCKS else 'in'} {what[self.scheme]}"
            how += f", since {self.reason}"
        if copies and self.scheme == SHUFFLED:
            how += f"; copies and near copies ({copies:,}) stayed with their originals"
        return how


def caveats(classes: tuple[str, ...], lone: np.ndarray, copied: np.ndarray) -> tuple[str, ...]:
    def named(which: np.ndarray) -> str:
        return some((classes[k] for k in which), MOST_NAMED)

    notes = []
    if len(lone):
        notes.append(
            f"the accuracy may be optimistic: there is only one unbroken run of {named(lone)}, "
            "and sensors drift. Record each class again at another time for a fair figure"
        )
    if len(copied):
        notes.append(
            f"the accuracy may be optimistic: the rows of {named(copied)} mostly repeat each other"
        )
    return tuple(notes)


def sign_of_time_order(dataset: Dataset) -> str | None:
    """Why rows with no clock seem to be a log. Blocks do no harm where they are not."""
    rows = dataset.take(slice(min(MOST_INSPECTED, MOST_VALUES // len(dataset.columns))))
    rows = rows.take((first_equals(rows) == np.arange(len(rows))) & (rows.labels != UNLABELLED))
    if len(rows) < 2 * MIN_ROWS:
        return None
    if name := drifting_column(rows):
        return f"{name} follows earlier rows, as in a log"
    if_shuffled = 1 - np.sum((np.bincount(rows.labels) / len(rows)) ** 2)
    if np.mean(np.diff(rows.labels) != 0) <= RUNS * if_shuffled:
        return "each class's rows come in runs, as in a log"
    return None


def trial_rows(dataset: Dataset, most: int, settings: Settings) -> np.ndarray:
    """Which rows to hold out from: a sample if there are many, with unlabelled ones only for EM."""
    most = min(most, MOST_VALUES // len(dataset.columns))
    picked = pick(dataset, most, settings.seed)
    if not settings.em:
        return picked
    blank = np.flatnonzero(dataset.labels == UNLABELLED)
    return np.union1d(picked, blank[:: len(blank) // most + 1])


def deal(labels: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """Deal items to folds like cards, a class at a time, so each fold gets its share of each."""
    fold = np.empty(len(labels), np.intp)
    fold[np.lexsort((random.random(len(labels)), labels))] = np.arange(len(labels)) % folds
    return fold


def whole_runs(labels: np.ndarray, folds: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's block of time and its run of one label. No run is cut in two."""
    runs = np.append(0, np.diff(labels) != 0).cumsum()
    lengths = np.bincount(runs)
    middles = lengths.cumsum() - (lengths + 1) // 2
    return (middles * folds // len(labels))[runs], runs


def with_one(units: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, whether all of its class is in one unit."""
    some = np.zeros(labels.max() + 1, units.dtype)
    some[labels] = units
    return (np.bincount(labels, units != some[labels]) == 0)[labels]
