"""From the samples and the settings to a window, a hop and the features that it could have."""

from dataclasses import replace
from functools import cached_property

from tinybayes.errors import TinybayesError, check_range
from tinybayes.settings import Settings
from tinybayes.signal.framing import Framing
from tinybayes.signal.plan import Layout
from tinybayes.signal.recordings import RATE_TOLERANCE, measure_rate, run_bounds
from tinybayes.train.channels import UNKNOWN_RATE, check_numeric, check_rate
from tinybayes.train.signal.candidates import (
    live_series,
    motion_layout,
    scale_channels,
    sound_layout,
)
from tinybayes.train.signal.examples import Source
from ubayes.signal.sections import MAX_LENGTH, MAX_SAMPLES

MAX_CHANNELS = 64
MAX_SMOOTH = 32
LEAST_SOUND_WINDOW = 256
LEAST_SOUND_RATE = 1000


def check_settings(settings: Settings, columns: int, sound: bool) -> None:
    windows = (LEAST_SOUND_WINDOW, MAX_SAMPLES) if sound else (2, MAX_LENGTH)
    if not isinstance(settings.window, int) and settings.window not in (None, "auto"):
        raise TinybayesError(f"--window must be a whole number or auto, not {settings.window!r}")
    for name, value, least, most in (
        ("--window", settings.window, *windows),
        ("--hop", settings.hop, 1, MAX_SAMPLES),
        ("--smooth", settings.smooth, 1, MAX_SMOOTH),
        ("the number of channels", columns, 1, MAX_CHANNELS),
    ):
        if isinstance(value, int):
            check_range(name, value, least, most)
    check_rate(settings.rate_hz)
    if settings.column_kinds or settings.edges:
        raise TinybayesError("--column-kind and --edges do not apply to a window's features")


class Planner:
    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.settings = source, settings
        check_settings(settings, len(source.outline.columns), source.outline.sound)
        check_numeric(source.outline.columns)
        if not len(source.runs[0]):
            raise TinybayesError("there are no labelled samples to train on")
        self.rate_hz, self.notes = self.choose_rate()

    def choose_rate(self) -> tuple[float, list[str]]:
        samples, given = self.source.outline, self.settings.rate_hz
        if samples.sound:
            if not (rate_hz := samples.rate_hz or given):
                raise TinybayesError("the sound's sample rate is unknown: give it with --rate")
            if rate_hz < LEAST_SOUND_RATE:
                raise TinybayesError(f"sound needs {LEAST_SOUND_RATE} Hz or more, not {rate_hz:g}")
            return rate_hz, []
        measured = measure_rate(samples, run_bounds(samples)) or samples.rate_hz
        if not measured and not given:
            return 0, [UNKNOWN_RATE]
        if measured and given and max(measured / given, given / measured) > RATE_TOLERANCE:
            return given, [f"--rate is {given:g} Hz, but the time column shows {measured:g} Hz"]
        return given or measured or 0, []

    @cached_property
    def motion(self) -> tuple[Framing, list[int]]:
        """The channels' scales, and which series vary."""
        samples = self.source.outline
        channels, vectors = scale_channels(samples)
        framing = Framing(self.rate_hz, len(channels), channels, vectors)
        return framing, live_series(samples, len(vectors))

    def layout(self, window: int) -> Layout:
        """Every feature that a window of this length could have."""
        hop = self.settings.hop or max(1, window // 2)
        if self.source.outline.sound:
            layout = sound_layout(self.rate_hz, window, hop)
        else:
            layout = motion_layout(*self.motion, window, hop)
        return replace(layout, smooth=self.settings.smooth)
