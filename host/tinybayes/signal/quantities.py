"""What a window's features mean to people: their names, and their values in the sensor's units."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tinybayes.dataset import Column
from tinybayes.signal.framing import Band, Framing
from tinybayes.signal.plan import Feature, Layout
from tinybayes.wording import counted
from ubayes.signal import features as op
from ubayes.signal.frames import MIDDLE, SQUARE_SHIFT
from ubayes.signal.logarithm import OCTAVE

DECIBELS = 10 * math.log10(2) / OCTAVE  # In one step of a band's level
FULL_SCALE = 1 << 15  # Of sound
BLEND_UNIT = 64  # How far a blend typically strays within one class
STATISTICS = {
    op.MEAN: "mean",
    op.LOWEST: "minimum",
    op.HIGHEST: "maximum",
    op.LOWER: "lower mean",
    op.UPPER: "upper mean",
}
Conversion = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Quantity(Column):
    # From a feature's integers to people's numbers. It keeps their order.
    convert: Conversion = np.asarray
    # What follows a number. There is none if it is in the sensor's own unit.
    unit: str = ""


def quantity(name: str, convert: Conversion, unit: str = "") -> Quantity:
    return Quantity(name, convert=convert, unit=unit)


def quantities(layout: Layout, columns: Sequence[Column]) -> list[Quantity]:
    """One for each feature of a window's row, given the columns of a sample."""
    describer = Describer(layout, [column.name for column in columns])
    planned = [describer.describe(feature) for feature in layout.features]
    blends = range(1, len(layout.blends) + 1)
    return planned + [quantity(f"pattern {n}", linear(1 / BLEND_UNIT, MIDDLE)) for n in blends]


def linear(scale: float, zero: float = 0) -> Conversion:
    return lambda values: (values - zero) * scale


def exponential(scale: float) -> Conversion:
    """The inverse of `logarithm`, times `scale`."""

    def convert(values: np.ndarray) -> np.ndarray:
        octaves = np.maximum(values // OCTAVE - 1, 0)
        return (values - OCTAVE * octaves) * 2.0**octaves * scale

    return convert


def ratio(scale: float) -> Conversion:
    """From the difference of two logarithms."""
    return lambda values: 2 ** (np.clip(values - MIDDLE, -1024, 1024) / OCTAVE) * scale


def frequency_unit(framing: Framing) -> str:
    return "Hz" if framing.rate_hz else "cycles/sample"


def band_edges(framing: Framing, band: Band) -> tuple[float, float]:
    """In Hz, or in cycles per sample if the rate is unknown."""
    bin_width = (framing.rate_hz or 1) / framing.size
    return (band.first - 0.5) * bin_width, (band.last + 0.5) * bin_width


def decibels(framing: Framing, band: Band) -> Conversion:
    """From a band's level to its mean square: against full scale for sound, else against 1 unit."""
    unit = level_unit(framing, band.series) / (FULL_SCALE if framing.is_sound else 1)
    tapered = 3 / 16 * framing.size**2  # The energy of a block whose mean square is 1
    return linear(DECIBELS, 10 * math.log10(tapered / unit**2) / DECIBELS)


def level_unit(framing: Framing, series: int) -> float:
    """One level in the sensor's unit, or for a magnitude in its square."""
    if series < len(framing.channels):
        return 2.0 ** framing.channels[series].exponent
    return (
        level_unit(framing, framing.vectors[series - len(framing.channels)]) ** 2 * 2**SQUARE_SHIFT
    )


def round_figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def duration(framing: Framing, samples: int) -> str:
    if not framing.rate_hz:
        return counted(samples, "sample")
    seconds = samples / framing.rate_hz
    return f"{round_figure(seconds)} s" if seconds >= 1 else f"{round_figure(1000 * seconds)} ms"


def describe_window(layout: Layout) -> str:
    """One line for whoever trained it."""
    framing = layout.framing
    length = f"{layout.window:,} samples"
    if framing.rate_hz:
        length += f" ({duration(framing, layout.window)} at {framing.rate_hz:g} Hz)"
    spectrum = "; it uses the spectrum" * (bool(framing.bands) and not framing.is_sound)
    return f"{length}, with an answer every {duration(framing, layout.hop)}{spectrum}"


class Describer:
    def __init__(self, layout: Layout, columns: Sequence[str]) -> None:
        self.layout, self.framing = layout, layout.framing
        self.names = self.framing.series_names(columns)

    def series_name(self, series: int) -> str:
        framing, band = self.framing, self.layout.band(series)
        if band is None:
            return self.names[series]
        if band.last - band.first >= framing.size * 7 // 16:
            return "loudness" if framing.is_sound else f"{self.names[band.series]} energy"
        low, high = map(round_figure, band_edges(framing, band))
        span = f"{low}-{high} {frequency_unit(framing)}"
        return span if framing.is_sound else f"{self.names[band.series]} {span}"

    def level(self, feature: Feature) -> Quantity:
        """A statistic that is itself a level."""
        framing, series = self.framing, feature.series
        name = f"{self.series_name(series)} {STATISTICS[feature.operation]}"
        band, unit = self.layout.band(series), " dB"
        if feature.other != series:
            scale = DECIBELS if band else level_unit(framing, series)
            name += f" against {self.series_name(feature.other)}"
            return quantity(name, linear(scale, MIDDLE), unit * bool(band))
        if band:
            return quantity(name, decibels(framing, band), unit)
        scale = level_unit(framing, series)
        if series < len(framing.channels):
            return quantity(name, linear(scale, -framing.channels[series].low))
        return quantity(name, lambda values: np.sqrt(np.maximum(values, 0) * scale))

    def describe(self, feature: Feature) -> Quantity:
        operation, series, other, lag = feature
        if operation in STATISTICS:
            return self.level(feature)
        layout, framing = self.layout, self.framing
        name, other_name = self.series_name(series), self.series_name(other)
        if layout.band(series):
            length, stride, step, scale, unit = layout.spectra, 1, framing.step, DECIBELS, " dB"
        else:
            length, stride, step, unit = layout.window, layout.stride, 1, ""
            scale = level_unit(framing, series)
            name += " squared" * (series >= len(framing.channels))
        points, pairs = (math.ceil((length - short) / stride) for short in (0, lag))
        match operation:
            case op.SUSPECT:
                return quantity("saturated or missing samples", np.sign)
            case op.SKEW:
                return quantity(f"{name} time above mean", linear(100 / points), "%")
            case op.SPREAD if other != series:
                scale /= DECIBELS if layout.band(other) else level_unit(framing, other)
                return quantity(f"{name} spread over {other_name}", ratio(scale), "×")
            case op.SPREAD:
                return quantity(f"{name} spread", exponential(scale / points), unit)
            case op.CREST:
                return quantity(f"{name} peak above mean", exponential(scale), unit)
            case op.TREND:
                return quantity(f"{name} trend", linear(2 * scale, MIDDLE), unit)
            case op.CROSSINGS if framing.rate_hz:
                per_second = framing.rate_hz / (length * step)
                return quantity(f"{name} rhythm", linear(per_second / 2), " Hz")
            case op.CROSSINGS:
                return quantity(f"{name} rhythm", linear(1 / 2), " cycles a window")
            case op.JERK if other != series:
                return quantity(
                    f"{name} distance from {other_name}", exponential(scale / pairs), unit
                )
            case op.JERK:
                name += f" change in {duration(framing, lag * step)}"
                return quantity(name, exponential(scale / pairs), unit)
            case op.FREQUENCY:
                period = 2 * lag * step
                pace = f"a period of {period} samples"
                if framing.rate_hz and period:
                    pace = f"{round_figure(framing.rate_hz / period)} Hz"
                return quantity(f"{name} swing near {pace}", ratio(points / pairs), "×")
        relation = "correlation with" if operation == op.CORRELATION else "lead on"
        return quantity(f"{name} {relation} {other_name}", linear(1 / 128, MIDDLE))
