"""What the trainers of windows and of events share: checking and scaling a sample's columns."""

from collections.abc import Sequence

import numpy as np

from tinybayes.dataset import Column
from tinybayes.errors import TinybayesError, check_range
from tinybayes.model.cells import MAX_EXPONENT, MAX_LOW, MIN_EXPONENT
from tinybayes.signal.framing import Channel
from ubayes.signal.frames import MIDDLE

UNKNOWN_RATE = "the sample rate is unknown, as there is no time column: give it with --rate"


def check_rate(rate_hz: float | None) -> None:
    if rate_hz is not None:
        check_range("--rate", rate_hz, 1e-6, 1_000_000)


def check_numeric(columns: Sequence[Column]) -> None:
    for column in columns:
        if column.kind != "numeric":
            raise TinybayesError(
                f"column {column.name!r} is not numeric, so it cannot be a channel: --ignore it"
            )


def centred_on(column: int, middle: float, exponent: int) -> Channel:
    """With `middle` at the middle level, and steps of 2**exponent if a board can hold those."""
    exponent = min(max(exponent, MIN_EXPONENT), MAX_EXPONENT)
    level = int(np.clip(middle // 2.0**exponent, -MAX_LOW, MAX_LOW))
    return Channel(column, exponent, level - MIDDLE)
