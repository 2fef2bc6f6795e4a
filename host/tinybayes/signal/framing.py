"""What the FRAM section says, and the vectorized twin of `ubayes.signal.frames`.

A series is one channel's levels, or the squared magnitude of three channels. A frame is one level
of every series, or the energy of a short block of them in every band.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import ubayes
from tinybayes.model.cells import levels as scaled
from tinybayes.signal.spectrum import band_energies
from ubayes.signal import frames, sections

BLOCK_SAMPLES = 1 << 16  # Transformed at a time, to stay in the processor's cache.
MICROPHONE_HZ = 4000  # A lone channel from this rate up is taken for a microphone.
LOWEST_SOUND_HZ = 60  # Below it are hum and a microphone's drift.


class Channel(NamedTuple):
    """A sample's level is floor(value / 2**exponent) - low, saturated at 0 and the top level."""

    column: int
    exponent: int
    low: int


class Band(NamedTuple):
    """Bins `first` to `last` of a series' spectrum. Bin k is at k * rate / size Hz."""

    series: int
    first: int
    last: int


@dataclass(frozen=True)
class Framing:
    rate_hz: float  # 0 if unknown
    columns: int
    channels: tuple[Channel, ...]
    vectors: tuple[int, ...] = ()  # The first of each one's three channels.
    hold: int = 0  # Samples for which a missing value repeats the last one.
    bits: int = 15  # Of a level. Sound has 16, and is measured only through its spectrum.
    size: int = 0  # Samples in a spectrum's block.
    step: int = 0  # Samples from one block to the next.
    bands: tuple[Band, ...] = ()

    @classmethod
    def of(cls, device: ubayes.Model) -> "Framing":
        rate, columns, channels, vectors, hold, bits, size, step, bands = sections.parse_frames(
            device
        )
        return cls(
            rate, columns, tuple(Channel(*fields) for fields in channels), tuple(vectors),
            hold, bits, size, step,
            tuple(Band(*fields) for fields in struct.iter_unpack("3B", bands)),
        )  # fmt: skip

    @classmethod
    def for_sound(
        cls, rate_hz: float, size: int = 256, step: int = 128, bands: int = 20
    ) -> "Framing":
        """For 16-bit samples: a band of the whole spectrum, then `bands` on the mel scale."""
        edges = (
            (np.geomspace(700 + LOWEST_SOUND_HZ, 700 + rate_hz / 2, bands + 1) - 700)
            * size
            / rate_hz
        )
        channel = Channel(0, 0, -(1 << 15))
        return cls(rate_hz, 1, (channel,), (), size, 16, size, step, bands_between(0, edges, size))

    def to_bytes(self) -> bytes:
        header = struct.pack(
            sections.FRAMES, self.rate_hz, self.hold, self.size, self.step, self.bits,
            self.columns, len(self.channels), len(self.vectors),
        )  # fmt: skip
        channels = (struct.pack(sections.CHANNEL, c, e + 150, low) for c, e, low in self.channels)
        return b"".join([header, *channels, bytes(self.vectors), *map(bytes, self.bands)])

    @property
    def is_sound(self) -> bool:
        return self.bits == 16

    @property
    def series(self) -> int:
        return len(self.channels) + len(self.vectors)

    def series_names(self, columns: Sequence[str]) -> list[str]:
        """Given the names of a sample's columns."""
        names = [columns[channel.column] for channel in self.channels]
        names = [name + " (fine)" * (name in names[:at]) for at, name in enumerate(names)]
        return names + [f"|{' '.join(names[first : first + 3])}|" for first in self.vectors]

    def levels(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One run's levels as series by samples, and which samples saturated or went unfilled."""
        top = (1 << self.bits) - 1
        series = np.empty((self.series, len(values)), np.int32)
        doubtful = np.zeros(len(values), bool)
        for at, (column, exponent, low) in enumerate(self.channels):
            missing = np.isnan(values[:, column])
            level = scaled(np.where(missing, 0, values[:, column]), exponent) - low
            series[at] = level.clip(0, top)
            doubtful |= (series[at] != level) & ~missing
            if missing.any():
                here = np.arange(len(values))
                known = np.maximum.accumulate(np.where(missing, -1, here))
                unfilled = known < np.maximum(here - self.hold, 0)
                series[at] = np.where(unfilled, top + 1 >> 1, series[at, known])
                doubtful |= unfilled
        for at, first in enumerate(self.vectors, len(self.channels)):
            square = np.square(series[first : first + 3] - frames.MIDDLE).sum(axis=0)
            series[at] = np.minimum(square >> frames.SQUARE_SHIFT, top)
        return series, doubtful

    def spectra(self, levels: np.ndarray) -> np.ndarray:
        """Log energies as bands by frames. Frame f is of `size` samples from `f * step` on."""
        if not self.bands or levels.shape[1] < self.size:
            return np.zeros((len(self.bands), 0), np.int32)
        blocks = sliding_window_view(levels, self.size, axis=1)[:, :: self.step]
        count = BLOCK_SAMPLES // self.size
        return np.hstack(
            [self.energies(blocks[:, at : at + count]) for at in range(0, blocks.shape[1], count)]
        )

    def energies(self, blocks: np.ndarray) -> np.ndarray:
        """Bands by blocks, from series by blocks by samples."""
        parts = [
            band_energies(blocks[series].T, [(band.first, band.last) for band in bands])
            for series, bands in groupby(self.bands, lambda band: band.series)
        ]
        return np.vstack(parts, dtype=np.int32)


def bands_between(series: int, edges: np.ndarray, size: int) -> tuple[Band, ...]:
    """One band over all the edges, which are in bins, then one between each two."""
    firsts = np.unique(np.round(edges).clip(1, size // 2)).astype(int).tolist()
    spans = [(firsts[0], firsts[-1]), *pairwise(firsts)]
    return tuple(Band(series, first, end - 1) for first, end in spans)
