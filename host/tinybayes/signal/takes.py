"""What the EVNT section says, and the vectorized twin of `ubayes.signal.takes`.

Frames are rows: a frame's activity, then its level in every channel or band.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import ubayes
from tinybayes.signal.framing import Framing
from tinybayes.signal.spectrum import logarithm
from ubayes.rows import join_names
from ubayes.signal import events, takes
from ubayes.signal.detector import Detector
from ubayes.signal.frames import MIDDLE, TOP
from ubayes.signal.logarithm import OCTAVE

NO_MEANS = 0xFFFF  # A `level_unit` so large that the means are all but left out
BLOCK_TAKES = 128  # Measured at a time, padded to one length.


@dataclass(frozen=True)
class EventPlan:
    """How samples become events, and events features. Lengths are in frames."""

    framing: Framing
    pooled: int = 1  # Samples that are averaged into a frame of motion
    capacity: int = takes.MOST_FRAMES  # Of the ring
    longest: int = takes.MOST_FRAMES  # An event, or with `hop` the window
    # Levels of activity: `takes.weigh` explains the first two, and `Detector` the others.
    reach: int = 8 * OCTAVE
    still: int = 0
    least: int = 0
    first_rest: int = 0
    level_unit: int = takes.MOTION_SPREAD  # The levels in one UNIT of a mean
    shortest: int = 1
    pause: int = 1
    lag: int = 1  # A frame's activity is how far it has moved in so many frames.
    slices: int = 8
    shift: int = 0
    hop: int = 0  # Between sliding windows; 0 where events are parted by rest
    sure: int = 0  # The least confidence at which an event is announced
    background: tuple[str, ...] = ()  # Beyond the names that always are
    # Features by measures. With no rows, the measures are the features.
    mix: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int8))

    @classmethod
    def of(cls, device: ubayes.Model) -> "EventPlan":
        fields, names, weights = events.parse(device)
        mix = (np.frombuffer(weights, np.uint8) ^ 128).view(np.int8).reshape(device.width, -1)
        return replace(cls(Framing.of(device), *fields[:-1]), background=tuple(names), mix=mix)

    def sections(self) -> dict[str, bytes]:
        names = join_names(self.background)
        header = struct.pack(
            events.HEADER, self.pooled, self.capacity, self.longest, self.reach, self.still,
            self.least, self.first_rest, self.level_unit, self.shortest, self.pause, self.lag,
            self.slices, self.shift, self.hop, self.sure, len(names),
        )  # fmt: skip
        mix = (self.mix.view(np.uint8) ^ 128).tobytes()
        return {"FRAM": self.framing.to_bytes(), "EVNT": header + names + mix}

    @property
    def sound(self) -> bool:
        return self.framing.is_sound

    @property
    def channels(self) -> int:
        return len(self.framing.bands) - 1 if self.sound else self.framing.columns

    @property
    def measure_count(self) -> int:
        return events.measure_count(self.channels, self.slices, self.sound)

    def is_background(self, classes: Sequence[str]) -> np.ndarray:
        return np.array([name in events.BACKGROUND + self.background for name in classes], bool)

    def detector(self) -> Detector:
        return Detector(
            self.shortest, self.longest, self.pause, self.least, self.reach, self.first_rest
        )

    def frames(self, steps: np.ndarray) -> np.ndarray:
        """The frames of a run's steps, which are samples of motion, or already frames of sound."""
        if self.sound:
            return steps
        levels, _ = self.framing.levels(steps)
        count = len(steps) // self.pooled
        if len(levels) > self.channels:
            fine, coarse = np.split(levels, 2)
            raw = count and np.isin(fine[:, self.pooled - 1], (0, TOP)).any()
            levels = coarse if raw else fine
        pools = levels[:, : count * self.pooled].reshape(len(levels), count, self.pooled)
        return self.with_activity(pools.sum(axis=2).T // self.pooled)

    def with_activity(self, levels: np.ndarray) -> np.ndarray:
        earlier = levels[np.maximum(np.arange(len(levels)) - self.lag, 0)]
        return np.column_stack([log_size(np.abs(levels - earlier).sum(axis=1)), levels])

    def measures(self, cuts: Sequence[np.ndarray]) -> np.ndarray:
        """A row for each stretch of frames, counted from 0 rather than from ZERO."""
        result = np.empty((len(cuts), self.measure_count), np.int32)
        lengths = np.array([len(cut) for cut in cuts], int)
        order = np.argsort(lengths, kind="stable")
        for at in range(0, len(order), BLOCK_TAKES):
            block = order[at : at + BLOCK_TAKES]
            sizes = lengths[block, None]
            places = np.arange(sizes.max())
            # Each is padded with its last frame, which then gets no weight.
            padded = np.cumsum(sizes)[:, None] - sizes + np.minimum(places, sizes - 1)
            frames = np.concatenate([cuts[i] for i in block], dtype=np.int32)[padded]
            result[block] = self.measure_block(frames, places < sizes)
        return result.clip(-takes.ZERO, takes.TOP - takes.ZERO)

    def measure_block(self, frames: np.ndarray, real: np.ndarray) -> np.ndarray:
        """From takes by frames by values."""
        activity, levels = frames[..., 0], frames[..., 1:]
        peak = activity.max(axis=1, keepdims=True)
        reach = np.where(
            peak - self.still < self.reach, np.maximum(peak - self.still, OCTAVE), self.reach
        )
        shares = np.maximum(activity - peak + reach, 0) * takes.FULL_WEIGHT // reach
        weights = shares * shares // takes.FULL_WEIGHT * real
        total = weights.sum(axis=1)[:, None, None]

        def average(shares: np.ndarray, values: np.ndarray) -> np.ndarray:
            # Floats hold these sums exactly, and multiply much faster.
            return (shares.astype(float) @ values.astype(float)).astype(np.int32) // total

        each = weights[:, None]
        mean = average(each, levels)
        spread = average(each, np.abs(levels - mean))
        jerk = average(each, np.abs(np.diff(levels, axis=1, prepend=levels[:, :1])))
        # How much of each frame's weight lies before each slice's end, and so within each slice.
        brought = each * self.slices
        ends = np.arange(self.slices + 1)[:, None] * total
        before = np.clip(ends - brought.cumsum(axis=2) + brought, 0, brought)
        slices = average(np.diff(before, axis=1), levels)
        origin = peak[..., None] if self.sound else MIDDLE
        parts = [(mean - origin) * takes.UNIT // self.level_unit, log_size(spread), log_size(jerk)]
        if self.sound:
            size = takes.SOUND_SPREAD
        else:
            size = 2 * spread + spread.sum(axis=2, keepdims=True) // (2 * self.channels) + 1
            rise, dip = levels.max(axis=1)[:, None] - mean, mean - levels.min(axis=1)[:, None]
            parts += [extreme * takes.UNIT // size for extreme in (rise, dip)]
        by_channel = np.hstack([*parts, (slices - mean) * takes.UNIT // size]).transpose(0, 2, 1)
        return np.hstack([by_channel.reshape(len(frames), -1), log_size(total[:, 0])])

    def mixed(self, measures: np.ndarray) -> np.ndarray:
        """The features, as the rows that the tables take."""
        if not self.mix.size:
            return (measures + takes.ZERO).astype(np.float32)
        sums = (measures.astype(float) @ self.mix.T.astype(float)).astype(np.int32)
        return (sums >> self.shift).clip(-32768, 32767).astype(np.float32)


def log_size(values: np.ndarray) -> np.ndarray:
    return logarithm((values + 2) * OCTAVE)
