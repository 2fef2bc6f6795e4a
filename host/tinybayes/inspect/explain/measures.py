"""What an event's measures mean to people: their names, and their values in the sensor's units."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tinybayes.model import Model
from tinybayes.signal import quantities
from tinybayes.signal.framing import Framing
from tinybayes.signal.quantities import DECIBELS, Quantity, linear, quantity
from tinybayes.signal.takes import NO_MEANS, EventPlan
from ubayes.signal.frames import MIDDLE
from ubayes.signal.logarithm import OCTAVE
from ubayes.signal.takes import FULL_WEIGHT, SOUND_SPREAD, UNIT, ZERO


class Ignored(Quantity):
    """One that the model keeps so coarsely that its value means nothing."""


def scale_note(model: Model) -> list[str]:
    """A blank model with no ranges picks one of two scales as it listens, and keeps no record."""
    channels = Framing.of(model.device).channels if model.section("EVNT") else ()
    if len(channels) <= len(model.columns):
        return []
    fine, coarse = min(c.exponent for c in channels), max(c.exponent for c in channels)
    return [
        f"If the sensor reads beyond ±{MIDDLE * 2.0**fine:g}, as raw counts do, "
        f"multiply each spread and change by {1 << coarse - fine}."
    ]


def measures(plan: EventPlan, columns: Sequence[str]) -> list[Quantity]:
    """One for each measure, counted from ZERO, given the names of a sample's columns."""
    found = list(of_sound(plan) if plan.sound else of_motion(plan, columns))
    rate_hz, samples = plan.framing.rate_hz, plan.framing.step or plan.pooled
    frame, unit = (samples / rate_hz, " s") if rate_hz else (samples, " samples")
    return [*found, quantity("duration, weighted by activity", size(frame / FULL_WEIGHT), unit)]


def of_sound(plan: EventPlan) -> Iterator[Quantity]:
    relative = linear(SOUND_SPREAD / UNIT * DECIBELS, ZERO)
    below_peak = linear(plan.level_unit / UNIT * DECIBELS, ZERO)
    for band in plan.framing.bands[1:]:
        edges = map(quantities.round_figure, quantities.band_edges(plan.framing, band))
        name = f"{'-'.join(edges)} Hz"
        yield quantity(f"{name} mean against the peak", below_peak, " dB")
        yield quantity(f"{name} spread", size(DECIBELS), " dB")
        yield quantity(f"{name} change in {frame_time(plan)}", size(DECIBELS), " dB")
        yield from (quantity(f"{name} {part}", relative, " dB") for part in parts(plan))


def of_motion(plan: EventPlan, columns: Sequence[str]) -> Iterator[Quantity]:
    channels = plan.framing.channels
    # The shape of a movement is measured against its size, which is about twice its spread.
    shape = linear(2 / UNIT, ZERO)
    for name, channel in zip(columns, channels, strict=False):
        level, step = 2.0**channel.exponent, plan.level_unit / UNIT
        mean = quantity(f"{name} mean", linear(level * step, ZERO - (MIDDLE + channel.low) / step))
        yield Ignored(mean.name) if plan.level_unit == NO_MEANS else mean
        yield quantity(f"{name} spread", size(level))
        yield quantity(f"{name} change in {frame_time(plan)}", size(level))
        for part in ("peak above mean", "dip below mean", *parts(plan)):
            yield quantity(f"{name} {part}", shape, "× spread")


def parts(plan: EventPlan) -> list[str]:
    return [f"in part {at + 1} of {plan.slices}" for at in range(plan.slices)]


def frame_time(plan: EventPlan) -> str:
    return quantities.duration(plan.framing, plan.framing.step or plan.pooled)


def size(scale: float) -> Callable[[np.ndarray], np.ndarray]:
    """The inverse of `log_size`, times `scale`."""
    unlogged = quantities.exponential(1 / OCTAVE)
    return lambda values: np.maximum(unlogged(values - ZERO) - 2, 0) * scale
