"""Choices made on held-out recordings: how long a window is, and whether a spectrum is worth it."""

from collections.abc import Callable, Sequence

import numpy as np

from tinybayes.progress import Progress
from tinybayes.signal.plan import Feature, Layout
from tinybayes.train.signal.discriminants import guess
from tinybayes.train.signal.examples import Examples, Source
from tinybayes.train.splits import Folds

SOUND_SECONDS = (0.25, 0.5, 1, 2)
MOTION_WINDOWS = (16, 32, 64, 128, 256, 512, 1024)
LONGEST_MOTION_SECONDS = 6
MOST_TRIED = 4
SHORT_RUNS = 0.2  # The share of the runs that may be too short for a window
LEAST_WINDOWS = 6  # End to end, in the class that has the fewest samples
WINDOW_GAIN = 0.02  # A longer window answers later, so it must gain this much.
LEAST_GAIN = 0.01  # Any less is a tie.
# A spectrum trebles the time of a window, so it may leave at most this share of the mistakes.
SPECTRUM_MISTAKES = 2 / 3


def hits(examples: Examples, folds: Folds, features: Sequence[Feature]) -> np.ndarray:
    """Whether a quick model of these features gets each held-out window right."""
    values, labels = (
        examples.rows.values[:, examples.layout.columns_of(features)],
        folds.rows.labels,
    )
    guesses = [guess(values[known], labels[known], values[test]) for known, test in folds.splits]
    return np.concatenate(guesses) == labels[folds.tested]


def clearly_better(folds: Folds, right: np.ndarray, before: np.ndarray) -> bool:
    """Whether one model gets more held-out windows right than another, by more than luck."""
    gains = right.astype(int) - before
    # A recording's windows win or lose together.
    luck = np.linalg.norm(np.bincount(folds.units[folds.tested], gains - gains.mean())) / len(gains)
    return bool(gains.mean() > max(LEAST_GAIN, luck))


def features_worth_offering(examples: Examples, seed: int) -> Sequence[Feature]:
    """The features of the samples, unless the spectrum's clearly help, alone or beside them."""
    layout = examples.layout
    plain = [feature for feature in layout.features if not layout.band(feature.series)]
    spectral = [feature for feature in layout.features if layout.band(feature.series)]
    folds = examples.folds(seed) if plain and spectral else None
    if not (folds and folds.splits):
        return plain or spectral
    before, alone, beside = (hits(examples, folds, f) for f in (plain, spectral, layout.features))
    best, right = (spectral, alone) if alone.sum() >= beside.sum() else (layout.features, beside)
    is_worth_it = np.sum(~right) <= SPECTRUM_MISTAKES * np.sum(~before)
    return best if is_worth_it and clearly_better(folds, right, before) else plain


def windows_to_try(source: Source, rate_hz: float) -> list[int]:
    lengths, labels = source.runs
    longest = np.quantile(lengths, SHORT_RUNS)
    if source.outline.sound:
        windows = [round(rate_hz * seconds) for seconds in SOUND_SECONDS]
    else:
        windows = list(MOTION_WINDOWS)
        for k in np.unique(labels):
            own = lengths[labels == k]
            longest = min(longest, own.max(), own.sum() / LEAST_WINDOWS)
        longest = min(longest, rate_hz * LONGEST_MOTION_SECONDS or longest)
    shortest = windows[0] if source.outline.sound else int(np.clip(longest, 2, windows[0]))
    return [window for window in windows if window <= longest][-MOST_TRIED:] or [shortest]


def choose_window(
    source: Source,
    windows: Sequence[int],
    layout_for: Callable[[int], Layout],
    seed: int,
    progress: Progress,
) -> int:
    """The shortest window that does nearly as well as any."""
    shares = {}
    for done, window in enumerate(windows if len(windows) > 1 else ()):
        progress(done / len(windows))
        examples = source.examples(layout_for(window), gains=(1,))
        if (folds := examples.folds(seed)).splits:
            shares[window] = hits(examples, folds, examples.layout.features).mean()
    enough = max(shares.values(), default=0) - WINDOW_GAIN
    return min((window for window, share in shares.items() if share >= enough), default=windows[0])
