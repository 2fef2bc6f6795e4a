"""Features for a model that has no labels to choose by: level, spread and spectrum, everywhere."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tinybayes.data import Training
from tinybayes.dataset import Column, Dataset
from tinybayes.model.blueprint import Blueprint
from tinybayes.progress import Progress, unseen
from tinybayes.settings import Settings
from tinybayes.signal.framing import MICROPHONE_HZ, Channel, Framing
from tinybayes.signal.plan import Feature, Layout
from tinybayes.train.signal.candidates import centred, motion_layout, sound_layout, spectra_of
from tinybayes.train.signal.examples import Examples, Source
from tinybayes.train.signal.fitting import ALARM
from tinybayes.train.signal.planning import Planner, check_settings
from tinybayes.train.signal.trials import windows_to_try
from ubayes.signal import features as op
from ubayes.signal.frames import MIDDLE

MOST_FEATURES = 48
MOST_BANDS = 16  # Of one channel
USUAL_MOTION_WINDOW = 128
# A column whose range is unknown is read twice: as 16-bit counts, and as floats within ±32.
COUNTS, FRACTIONS = 1, -9


def general_layout(candidates: Layout) -> Layout:
    """Those of a layout's features that describe any signal. A sound's is first its loudness."""
    framing = candidates.framing
    features = [] if framing.is_sound else [ALARM]
    for series in range(0 if framing.is_sound else len(framing.channels)):
        features += [Feature(operation, series, series) for operation in (op.MEAN, op.SPREAD)]
        features += [Feature(op.JERK, series, series, 1)] * (not framing.bands)
    for whole, *parts in spectra_of(framing):
        if framing.is_sound:
            features.append(Feature(op.MEAN, whole, whole))
            features += [Feature(op.MEAN, series, whole) for series in parts]
            features += [Feature(op.SPREAD, series, series) for series in (whole, *parts[1::2])]
            features += [Feature(op.JERK, series, series, 1) for series in (whole, *parts[::2])]
        else:
            features += [Feature(op.MEAN, series, series) for series in parts]
    return candidates.keeping(features)


def motion_candidates(framing: Framing, window: int, hop: int) -> Layout:
    """With as many bands as leave room for every channel, dead or not."""
    channels = len(framing.channels)
    bands = min(max(MOST_FEATURES // channels - 2, 2), MOST_BANDS)
    return motion_layout(framing, range(channels), window, hop, bands)


def general_examples(
    samples: Dataset | Training,
    settings: Settings,
    progress: Progress = unseen,
) -> tuple[Examples, list[str]]:
    """The labelled samples' windows, at the gain that they were recorded at; and notes."""
    source = Source.of(samples)
    planner = Planner(source, settings)
    window = settings.window
    if not isinstance(window, int):
        usual = planner.rate_hz if source.outline.sound else USUAL_MOTION_WINDOW
        window = min(
            windows_to_try(source, planner.rate_hz), key=lambda n: abs(math.log(n / usual))
        )
    candidates = planner.layout(window)
    if not source.outline.sound:
        candidates = motion_candidates(planner.motion[0], window, candidates.hop)
    layout = replace(general_layout(candidates), smooth=settings.smooth)
    return source.examples(layout, (1,), progress), planner.notes


def blank_layout(ranges: Sequence[tuple[float, float] | None], settings: Settings) -> Layout:
    """For a model with no data at all, given each column's range if it is known.

    A lone column at a rate of 4 kHz or more, with no range, is taken for sound.
    """
    rate_hz = settings.rate_hz or 0
    sound = list(ranges) == [None] and rate_hz >= MICROPHONE_HZ
    check_settings(settings, len(ranges), sound)
    window = settings.window
    if not isinstance(window, int):
        window = round(rate_hz) if sound else USUAL_MOTION_WINDOW
    hop = settings.hop or max(1, window // 2)
    if sound:
        candidates = sound_layout(rate_hz, window, hop)
    else:
        channels = [
            centred(j, *span) if span else Channel(j, COUNTS, -MIDDLE)
            for j, span in enumerate(ranges)
        ]
        channels += [Channel(j, FRACTIONS, -MIDDLE) for j in range(len(ranges)) if not ranges[j]]
        candidates = motion_candidates(Framing(rate_hz, len(ranges), tuple(channels)), window, hop)
    layout = general_layout(candidates)
    # Counts saturate the channel that is there for floats, which is no cause for alarm.
    features = [f for f in layout.features if f != ALARM or all(ranges)]
    return replace(layout, features=tuple(features), smooth=settings.smooth)


def take_samples(blueprint: Blueprint, layout: Layout, channels: tuple[Column, ...]) -> None:
    """Make a model of a layout's features into one that is given the samples."""
    blueprint.meta |= {"integral": True, "features": [c.name for c in blueprint.columns]}
    blueprint.columns, blueprint.width = channels, layout.width
    blueprint.sections |= layout.sections()
