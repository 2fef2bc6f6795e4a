"""How a model that has seen no takes listens, so that a board can be taught them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tinybayes.errors import TinybayesError
from tinybayes.signal.framing import MICROPHONE_HZ, Channel, Framing
from tinybayes.signal.takes import NO_MEANS, EventPlan, log_size
from tinybayes.train.channels import check_rate
from tinybayes.train.events.material import sound_framing
from tinybayes.train.events.planning import centred_channel, sound_plan
from ubayes.signal.events import MOST_POOLED
from ubayes.signal.frames import MIDDLE

MOST_CHANNELS = 12
FRAME_HZ, GUESSED_HZ = 50, 100
PAUSE_SECONDS, SHORTEST_SECONDS = 0.2, 0.12
SOUND_FRAMES = 128
LEAST_MOVEMENT = 6  # Levels. Less is a sensor's last bit flickering.
LEAST_LOUDNESS = 500  # About that of noise of one count
UNKNOWN_REST = 0xFFFF
# With no range, a column is read as units such as g, within ±128, and as 16-bit counts.
FINE, COARSE = -7, 1
RANGE_LEVELS = 16384


def blank_plan(ranges: Sequence[tuple[float, float] | None], rate_hz: float | None) -> EventPlan:
    """Given each column's range, if it is known. A lone column at a microphone's rate is sound."""
    if len(ranges) > MOST_CHANNELS:
        raise TinybayesError(f"a blank event model takes up to {MOST_CHANNELS} columns")
    check_rate(rate_hz)
    if len(ranges) == 1 and rate_hz and rate_hz >= MICROPHONE_HZ:
        framing = sound_framing(rate_hz)
        frame_hz = rate_hz / framing.step
        plan = sound_plan(framing)
        plan = replace(plan, capacity=SOUND_FRAMES, longest=SOUND_FRAMES, least=LEAST_LOUDNESS)
    else:
        pooled = int(np.clip(round((rate_hz or GUESSED_HZ) / FRAME_HZ), 1, MOST_POOLED))
        frame_hz = (rate_hz or GUESSED_HZ) / pooled
        channels = [channel(j, span, FINE) for j, span in enumerate(ranges)]
        if not all(ranges):
            channels += [channel(j, span, COARSE) for j, span in enumerate(ranges)]
        framing = Framing(rate_hz or 0, len(ranges), tuple(channels), hold=FRAME_HZ * pooled)
        least = int(log_size(np.array(LEAST_MOVEMENT)))
        # With no scale to go by, a mean would outweigh the shape.
        plan = EventPlan(framing, pooled, lag=2, least=least, level_unit=NO_MEANS)
    pause, shortest = (max(2, round(s * frame_hz)) for s in (PAUSE_SECONDS, SHORTEST_SECONDS))
    return replace(plan, first_rest=UNKNOWN_REST, pause=min(pause, 60), shortest=min(shortest, 60))


def channel(column: int, span: tuple[float, float] | None, exponent: int) -> Channel:
    if not span:
        return Channel(column, exponent, -MIDDLE)
    return centred_channel(column, sum(span) / 2, (span[1] - span[0]) / RANGE_LEVELS)
