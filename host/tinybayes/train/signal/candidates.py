"""Scales the channels, and lays out every feature that training may choose from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, groupby, pairwise

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.model.cells import MAX_LOW
from tinybayes.signal.framing import Band, Channel, Framing, bands_between
from tinybayes.signal.plan import Feature, Layout
from tinybayes.train.channels import centred_on
from ubayes.signal import features as op
from ubayes.signal.sections import MAX_POINTS

# The training range takes up to this many levels, which leaves 3.5 ranges free on either side.
RANGE_LEVELS = 4096
# Outliers count towards the range up to this many times the span of the central values.
TAIL_SPANS = 8
# Three channels share a scale, and have a magnitude, only if each keeps this many levels.
AXIS_LEVELS = 64
MOST_PAIRS = 200  # Roughly. Among many series, only near neighbours are paired.
SINGLE = (
    op.MEAN, op.LOWEST, op.HIGHEST, op.TREND, op.CROSSINGS, op.SPREAD, op.LOWER, op.UPPER, op.SKEW,
)  # fmt: skip
FULL_POINTS = 96  # From this window length, most features skip every other sample.
LEAST_BLOCK, MOST_BLOCK = 16, 256  # Samples in a block of motion or vibration
MOTION_BANDS = {128: 16, 256: 24}  # By the size of a block
MOST_SERIES = 256  # With the bands. A plan numbers them in a byte.
MOST_SPECTRA = 8  # Channels that have bands
SOUND_BANDS = 12
SOUND_BLOCK_SECONDS = 1 / 32
SOUND_STEP = 0.8  # Of a block. More overlap gains nothing, and costs the board time.
SOUND_SPECTRA = 128  # In a window, at most: each takes two bytes of the board's RAM per band.


def scale_channels(samples: Dataset) -> tuple[tuple[Channel, ...], tuple[int, ...]]:
    """A channel for every column, and the first of each three that form a vector."""
    ranges = np.array([ordinary_range(column) for column in samples.values.T])
    channels = [centred(j, start, end) for j, (start, end) in enumerate(ranges)]
    vectors = []
    for first in axis_triples([column.name for column in samples.columns]):
        axes = ranges[first : first + 3]
        reach = np.abs(axes).max()
        if np.ptp(axes, axis=1).min() * RANGE_LEVELS > AXIS_LEVELS * 2 * reach:
            vectors.append(first)
            channels[first : first + 3] = [centred(first + i, -reach, reach) for i in range(3)]
    return tuple(channels), tuple(vectors)


def ordinary_range(values: np.ndarray) -> tuple[float, float]:
    """The range of the values, short of glitches so large that the rest would look flat."""
    known = values[np.isfinite(values)].astype(float)
    if not len(known):
        return 0, 0
    least, low, high, most = np.quantile(known, [0, 0.002, 0.998, 1], method="nearest")
    margin = TAIL_SPANS * (high - low) or np.inf
    return max(least, low - margin), min(most, high + margin)


def centred(column: int, start: float, end: float) -> Channel:
    middle = (start + end) / 2
    finest = max((end - start or abs(middle) or 1) / RANGE_LEVELS, abs(middle) / MAX_LOW)
    return centred_on(column, middle, math.ceil(math.log2(finest)))


def axis_triples(names: list[str]) -> list[int]:
    """The first of each three columns named alike but for x, y and z, or else of any three."""
    lower = [name.lower() for name in names]
    named = [
        first
        for first, name in enumerate(lower)
        if any(
            lower[first : first + 3] == [name[:i] + axis + name[i + 1 :] for axis in "xyz"]
            for i in range(len(name))
        )
    ]
    return named or (list(range(0, len(names), 3)) if len(names) % 3 == 0 else [])


def live_series(samples: Dataset, vectors: int) -> list[int]:
    """The series, less those of channels that never vary."""
    varies = np.fmax.reduce(samples.values) > np.fmin.reduce(samples.values)
    return np.flatnonzero([*varies, *[True] * vectors]).tolist()


def motion_layout(
    framing: Framing, live: Sequence[int], window: int, hop: int, bands: int = 0
) -> Layout:
    """Every feature of the `live` series' samples, and of their spectra if the window has room."""
    size = min(1 << (window // 2).bit_length() - 1, MOST_BLOCK)
    channels = [series for series in live if series < len(framing.channels)][:MOST_SPECTRA]
    framing = replace(framing, hold=window)
    if size >= LEAST_BLOCK and channels:
        # Narrower at low frequencies, as a slow rhythm and a machine's hum both need.
        count = bands or MOTION_BANDS.get(size, 8)
        edges = np.linspace(1, math.sqrt(size // 2), count + 1) ** 2
        channels = channels[: (MOST_SERIES - framing.series) // (count + 1)]
        spans = [band for series in channels for band in bands_between(series, edges, size)]
        framing = replace(framing, size=size, step=size // 2, bands=tuple(spans))
    features = sample_features(live, window)
    for whole, *parts in spectra_of(framing):
        features += [Feature(op.MEAN, series, series) for series in (whole, *parts)]
        features += [Feature(op.MEAN, series, whole) for series in parts]
    stride = max(1 + (window >= FULL_POINTS), math.ceil(window / MAX_POINTS))
    return Layout(framing, window, hop, stride, 1, tuple(features))


def spectra_of(framing: Framing) -> list[list[int]]:
    """For each channel that has a spectrum, its bands' numbers as series. The first spans all."""
    numbered: list[tuple[int, Band]] = list(enumerate(framing.bands, framing.series))
    return [[s for s, _ in run] for _, run in groupby(numbered, lambda each: each[1].series)]


def sample_features(live: Sequence[int], window: int) -> list[Feature]:
    lags = [lag for lag in (1, 2, 4, 8, 16, 32, 64, 128) if lag <= max(1, window // 4)]
    lead = min(max(1, window // 6), 255)
    features = [Feature(op.SUSPECT, 0, 0)]
    for series in live:
        features += [Feature(operation, series, series) for operation in SINGLE]
        features += [Feature(op.JERK, series, series, lag) for lag in lags[::2]]
        features += [Feature(op.FREQUENCY, series, series, lag) for lag in lags]
    for series, other in combinations(live, 2):
        if (other - series) * len(live) <= MOST_PAIRS:
            features += [
                Feature(op.SPREAD, series, other),
                Feature(op.CORRELATION, series, other),
                Feature(op.LEAD, series, other, lead),
            ]
    return sorted(features)


def sound_layout(rate_hz: float, window: int, hop: int) -> Layout:
    """Every feature of a sound's bands. None but its mean loudness depends on the gain."""
    seconds = min(SOUND_BLOCK_SECONDS, window / rate_hz / 4)
    size = int(np.clip(2 ** round(math.log2(rate_hz * seconds)), LEAST_BLOCK, 512))
    step = max(round(rate_hz * seconds * SOUND_STEP), math.ceil(window / SOUND_SPECTRA))
    framing = Framing.for_sound(rate_hz, size, step, SOUND_BANDS)
    layout = Layout(framing, window, hop, 1, 1, ())
    ((whole, *parts),) = spectra_of(framing)
    lags = [lag for lag in (1, 4, 16) if lag <= layout.spectra // 2]
    features = [Feature(op.MEAN, whole, whole)]
    for series in (whole, *parts):
        features += [
            Feature(o, series, series) for o in (op.SPREAD, op.CREST, op.SKEW, op.CROSSINGS)
        ]
        features += [Feature(op.JERK, series, series, lag) for lag in lags]
    for series in parts:
        features += [Feature(o, series, whole) for o in (op.MEAN, op.UPPER, op.HIGHEST)]
        features.append(Feature(op.CORRELATION, whole, series))
    for series, above in pairwise(parts):
        features += [Feature(o, series, above) for o in (op.CORRELATION, op.JERK)]
    return replace(layout, features=tuple(sorted(features)))
