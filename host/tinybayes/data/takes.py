"""A log's takes: where they end, which are too short, and bringing them to a model's rate."""

from dataclasses import replace
from itertools import pairwise
from statistics import median_low

import numpy as np
import polars as pl

from tinybayes.data.profile import Time
from tinybayes.data.table import Table
from tinybayes.dataset import Dataset
from tinybayes.signal.recordings import RATE_TOLERANCE, measure_rate, run_bounds
from tinybayes.wording import counted, some

# Ratios of a log's rate to its model's. A much slower log lacks what the model listens for.
SAME_RATE = 1.1
SLOWEST = 0.8
# Past this, a clock whose unit was a guess is likelier to be misread than the rates to differ.
ABSURD = 30


def take_numbers(lines: pl.Series, table: Table, times: np.ndarray | None) -> pl.Series:
    """Takes end at the lines that gave no row, such as blank ones. A lone take has no number."""
    numbers = lines.to_numpy()
    steps = np.diff(numbers - np.searchsorted(sorted(table.garbled), numbers))
    # A file with a blank line after every row has wider gaps between its takes.
    ends = steps > (np.median(steps) if len(steps) else 0)
    if ends.sum() == 1 and times is not None:
        # A stray blank line, if the clock ticks on across it.
        ticks = np.diff(times)
        ends &= ~np.isclose(ticks, np.nanmedian(ticks), rtol=0.2, atol=0)
    if not ends.any():
        return no_take_numbers(len(lines))
    return pl.Series(np.concatenate([[1], 1 + ends.cumsum()]))


def no_take_numbers(rows: int) -> pl.Series:
    return pl.Series(dtype=pl.Int8).clear(rows)


def short_takes(samples: Dataset, window: int) -> tuple[list[str], int]:
    """The names of the takes in which no window fits, and how many others there are."""
    if samples.groups is None or not len(samples):
        return [], len(samples)
    bounds = run_bounds(samples)
    takes = samples.groups[bounds[:-1]]
    long = np.unique(takes[np.diff(bounds) >= window])
    return [samples.recordings[take].name for take in np.setdiff1d(takes, long)], len(long)


def short_note(names: list[str], window: int) -> str:
    takes = counted(len(names), "short take")
    return f"left out {takes}, with fewer samples than the window of {window}: {some(names, 8)}"


def clock_rate(samples: Dataset) -> tuple[float, float] | None:
    """Samples per second, and the share by which a coarse or bursty clock leaves that in doubt."""
    if samples.times is None:
        return None
    bounds = run_bounds(samples)
    steps = np.delete(np.diff(samples.times), bounds[1:-1] - 1)
    steps = steps[np.isfinite(steps)]
    if len(steps) < 2 or steps.sum() <= 0:
        return None
    # A few lost samples do not change the rate.
    if (lost := steps > 1.8 * np.median(steps)).mean() < 0.05 and np.median(steps):
        steps = steps[~lost]
    doubt = (len(bounds) - 1) * (np.quantile(steps[steps > 0], 0.9) - steps.mean()) / steps.sum()
    return float(1 / steps.mean()), max(0.0, float(doubt))


def rate_of(samples: Dataset) -> float | None:
    """In Hz, if there is a clock. Takes whose rates clearly differ are refused."""
    measured = measure_rate(samples, run_bounds(samples)) and clock_rate(samples)
    return float(f"{measured[0]:.4g}") if measured else None


def at_one_rate(logs: list[tuple[Table, Dataset]]) -> list[Dataset]:
    """Logs to train on, at the rate of most of them, or at the slower of two."""
    rates = [measured[0] for _, samples in logs if (measured := clock_rate(samples))]
    if not rates or max(rates) < RATE_TOLERANCE * min(rates):
        return [samples for _, samples in logs]
    return [at_rate(samples, median_low(rates), table)[0] for table, samples in logs]


def at_rate(
    samples: Dataset,
    rate_hz: float,
    table: Table,
    clock: Time | None = None,
    given: float | None = None,
) -> tuple[Dataset, np.ndarray | slice]:
    """The samples at a model's rate, and for each of them the nearest of the rows."""
    own, doubt = (given, 0.0) if given else clock_rate(samples) or (rate_hz, 0.0)
    ratio = own / rate_hz
    apart = max(ratio, 1 / ratio)
    unchanged = replace(samples, rate_hz=rate_hz), slice(None)
    if apart < SAME_RATE + 2 * doubt:
        return unchanged
    rates = f"{own:.4g} Hz, and the model's is {rate_hz:.4g} Hz"
    if not given and clock and clock.guessed and clock.unit:
        counts_rows = np.isclose(own * clock.unit, 1)
        if apart > ABSURD or counts_rows:
            table.note(f"its clock has no unit, and may mean {rates}; it is used as it is")
            return unchanged
    if ratio < SLOWEST:
        raise table.error(
            f"its sample rate is {rates}; record it at the model's rate, "
            "or give --rate if its clock is wrong"
        )
    table.note(f"resampled, as its rate is {rates}")
    runs = pairwise(run_bounds(samples).tolist())
    places = np.concatenate([np.arange(start, end - 1 + 1e-6, ratio) for start, end in runs])
    nearest = places.round().astype(np.intp)
    rows = np.arange(len(samples))
    values = np.stack([np.interp(places, rows, channel) for channel in samples.values.T], axis=1)
    resampled = replace(samples.take(nearest), values=values.astype(np.float32), rate_hz=rate_hz)
    return resampled, nearest
