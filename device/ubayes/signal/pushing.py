"""`push`: notes one sample in the batch, with a single native call."""

from array import array

from ubayes import module
from ubayes.format import EXPONENT_BIAS
from ubayes.hot import I32, U16, hot, long_loops
from ubayes.internals import read_levels, row_types
from ubayes.signal.frames import FILLED, WANTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ubayes.signal.frames import Frames


def bind_push(frames: "Frames") -> "Callable[[Any], int | None]":
    columns: int = frames.columns
    count: int = len(frames.channels)
    fields = [(column, exponent + EXPONENT_BIAS, 0, 0) for column, exponent, _ in frames.channels]
    records: U16 = array("H", [field for record in fields for field in record])
    batch: I32 = frames.batch
    state: I32 = frames.state
    types, end_batch = row_types(array, True), frames.end_batch

    def convert(sample: "Any") -> "array[float]":
        return module("signal.conversion").floats(frames, sample)

    @hot
    @long_loops
    def push(sample: "Any") -> "int | None":
        filled = state[FILLED]
        if filled < state[WANTED]:  # Only Ctrl-C can have left a whole batch waiting.
            read_levels(sample, columns, types, convert, records, count, batch, filled * count)
            filled += 1
            state[FILLED] = filled
            if filled < state[WANTED]:
                return None
        return end_batch()

    return push
