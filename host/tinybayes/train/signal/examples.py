"""Cuts the windows that training learns from, a recording at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tinybayes.data import Training
from tinybayes.dataset import UNLABELLED, Column, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.progress import Progress, unseen
from tinybayes.signal.plan import Layout
from tinybayes.signal.recordings import run_bounds
from tinybayes.signal.windowing import cut, feature_columns
from tinybayes.train.splits import Folds, Splitter, with_one

# Windows are cut at up to this many phases per window length, while they number no more than
# ENOUGH_WINDOWS, so that a few seconds of a gesture show it from every starting point.
PHASES = 8
ENOUGH_WINDOWS = 3000
MOST_WINDOWS = 20000
# Sound is learned at each of these gains, clipping included, since microphones differ.
GAINS = (1, 4, 1 / 4)
FOLDS = 3


@dataclass(frozen=True)
class Examples:
    """Windows in time order, with a column for each of the layout's features."""

    layout: Layout
    rows: Dataset
    gap: int  # How many rows on either side of one share samples with it

    def take(self, rows: np.ndarray) -> "Examples":
        return replace(self, rows=self.rows.take(rows))

    def rows_for(self, layout: Layout, channels: tuple[Column, ...]) -> Dataset:
        """The rows of a layout that has some of these features."""
        planned = self.rows.values[:, self.layout.columns_of(layout.features)]
        columns = feature_columns(layout, channels)
        return replace(self.rows, columns=columns, values=layout.blends.appended(planned))

    def by_person(self) -> "Examples | None":
        """The same with people as the groups that validation keeps whole, if each class has two."""
        people = self.rows.subjects()
        if people is None or with_one(people, self.rows.labels).any():
            return None
        return replace(self, rows=replace(self.rows, groups=people, recordings=()))

    def folds(self, seed: int) -> Folds:
        return Splitter.suiting(self.rows, seed, self.gap).folds(self.rows, FOLDS)


@dataclass(frozen=True)
class Source:
    """Samples that can be gone through again and again, and need not fit in memory together."""

    outline: Dataset  # All the samples, unless they are sound
    parts: Callable[[], Iterable[Dataset]]

    @classmethod
    def of(cls, samples: Dataset | Training) -> "Source":
        if isinstance(samples, Dataset):
            return cls(samples, lambda: [samples])
        return (
            cls(samples.outline, samples.parts)
            if samples.outline.sound
            else cls.of(samples.dataset)
        )

    @cached_property
    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The length and the label of each labelled run."""
        found = [np.zeros((2, 0), int)]
        for part in filter(len, self.parts()):
            bounds = run_bounds(part)
            found.append(np.array([np.diff(bounds), part.labels[bounds[:-1]]]))
        lengths, labels = np.hstack(found)
        return lengths[labels != UNLABELLED], labels[labels != UNLABELLED]

    def check_fits(self, window: int) -> None:
        """Every class that has samples must have a window. A short sound is filled with silence."""
        lengths, labels = self.runs
        for k in () if self.outline.sound else np.setdiff1d(labels, labels[lengths >= window]):
            raise TinybayesError(
                f"class {self.outline.classes[k]!r} has no window of {window} samples: its longest "
                f"recording has {lengths[labels == k].max()}. "
                "Record more of it, or use a smaller --window"
            )

    def examples(
        self,
        layout: Layout,
        gains: tuple[float, ...] = GAINS,
        progress: Progress = unseen,
    ) -> Examples:
        self.check_fits(layout.window)
        total = int(self.runs[0].sum())
        dense = min(layout.hop, total // ENOUGH_WINDOWS)
        hop = max(dense, -(-layout.window // PHASES), total // MOST_WINDOWS)
        gains = gains if self.outline.sound else (1,)
        found, done = [], 0
        for part in filter(len, self.parts()):
            found.append(windows_at(gains, layout, part, hop))
            done += len(part)
            progress(min(1, done / total))
        rows = replace(
            found[0],
            values=np.vstack([each.values for each in found]),
            labels=np.concatenate([each.labels for each in found]),
            groups=np.concatenate([each.groups for each in found]),
            weights=found[0].weights if len(found) == 1 else None,
            times=None,
        )
        gap = len(gains) * -(-(layout.window + layout.window // 4) // hop)
        return Examples(layout, rows.take(rows.labels != UNLABELLED), gap)


def windows_at(gains: tuple[float, ...], layout: Layout, samples: Dataset, hop: int) -> Dataset:
    """Each window at every gain in turn."""
    bounds = run_bounds(samples)
    each = [cut(layout, amplified(samples, gain), bounds, hop)[0] for gain in gains]
    rows = each[0].take(np.repeat(np.arange(len(each[0])), len(gains)))
    return replace(rows, values=np.stack([e.values for e in each], axis=1).reshape(len(rows), -1))


def amplified(samples: Dataset, gain: float) -> Dataset:
    return samples if gain == 1 else replace(samples, values=np.round(samples.values * gain))
