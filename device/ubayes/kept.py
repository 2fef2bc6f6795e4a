"""The rows that a model keeps of each class, and `anomaly()`: how far the last row is from them.

A kept row has a byte for each input's code, and a last one that is 1 if it was far out of range.
"""

import struct
from array import array

from ubayes import Model, require
from ubayes.format import CATEGORY, input_reach, input_records
from ubayes.hot import I32, U8, U16, U32, Bytes, hot, long_loops
from ubayes.odds import FULL_WEIGHT, longest_lag, weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

HEADER = "<HHHHHBBBBB"
HEADER_BYTES = 15
UNKNOWN = 100  # The anomaly score from which a row is unknown
MOST_ANOMALY = 9999
NO_ROW = 1 << 26  # Farther than any row, and small enough to leave room for sums
# For each input, a probe holds the row's code, its weight, and the most that a gap can cost.
CODE, WEIGHT, MOST_COST, PROBE_WORDS = range(4)


@hot
@long_loops
def nearest_row(
    rows: U8, probe: I32, start: int, count: int, width: int, stress: int, least: int
) -> int:
    """The distance to the nearest of `count` rows, or `least`. Its offset ends the probe.

    A distance is the sum of the inputs' weighted gaps, plus `stress` times the largest of them, so
    that one input that is far off is not lost among many.
    """
    for _ in range(count):
        lead = least  # By how much this row is still nearer than the nearest so far
        largest = slot = 0
        for at in range(start, start + width):
            cost = (probe[slot + CODE] - rows[at]) * probe[slot + WEIGHT]
            if cost < 0:
                cost = 0 - cost
            if cost > largest:
                if cost > probe[slot + MOST_COST]:
                    cost = probe[slot + MOST_COST]
                if cost > largest:
                    lead -= stress * (cost - largest)
                    largest = cost
            lead -= cost
            if lead <= 0:
                break
            slot += PROBE_WORDS
        if lead > 0:
            least -= lead
            probe[width * PROBE_WORDS] = start
        start += width
    return least


@hot
def unpack(rows: U8, section: Bytes, at: int, count: int, watched: int, width: int) -> None:
    """Widen `count` rows of nibbles. Before them, a byte for each input gives its low and step."""
    nibble = 2 * (at + watched)
    for row in range(count):
        for j in range(watched):
            grid = section[at + j]
            steps = section[nibble >> 1] >> 4 * (nibble & 1) & 15
            rows[row * width + j] = (grid & 240) + steps * ((grid & 15) + 1) & 255
            nibble += 1


class Kept:
    """`rows` holds each trained class's centres, then each class's slots for lessons."""

    # `bind` makes these.
    aim: "Callable[[], None]"
    look: "Callable[[], None]"
    nearest: "Callable[[int, int, int], int]"
    distance: "Callable[[int, int], int]"

    def __init__(self, model: Model) -> None:
        self.model = model
        self.width = len(model.codes) + 1
        self.point = bytearray(self.width)
        self.probe = array("i", bytearray(4 * (PROBE_WORDS * self.width + 1)))
        self.weights = array("I", bytearray(4 * self.width))
        # Per class: the distance that scores 100, lessons held, and the slot for the next one.
        self.limits, self.taught, self.next_slot = [
            array("H", bytearray(2 * len(model.bias))) for _ in range(3)
        ]
        self.rows = bytearray()
        self.load()

    def load(self, base: bool = False) -> None:
        """Decode ANOM, then the lessons in LESN."""
        model, width = self.model, self.width
        section = model.read("ANOM", base)
        require(len(section) >= HEADER_BYTES, "ANOM")
        fields = struct.unpack_from(HEADER, section)
        watched, self.blank, self.crowd_weight, self.first_limit, far_cost = fields[:5]
        self.trained, self.centres, bits, self.slots, self.stress = fields[5:]
        count = self.trained * self.centres
        at = HEADER_BYTES + 2 * self.trained
        size = count * watched if bits == 8 else watched + (count * watched + 1) // 2
        require(len(section) == at + watched + size and self.slots and self.stress < 16, "ANOM")
        require(watched < width and self.trained <= len(model.classes), "ANOM")
        for k in range(len(self.limits)):
            self.limits[k] = self.taught[k] = self.next_slot[k] = 0
        for k in range(self.trained):
            self.limits[k] = struct.unpack_from("<H", section, HEADER_BYTES + 2 * k)[0]
        records = input_records(model)
        for j in range(watched):
            self.weights[j] = section[at + j] << 3 * (input_reach(records, j) == CATEGORY)
        self.weights[-1] = far_cost << 4
        self.lessons_at = count * width
        lessons = model.read("LESN", base)
        self.grow(self.slot_at(len(model.classes) if lessons else 0))
        at += watched
        if bits == 8:
            for row in range(0, count * width, width):
                self.rows[row : row + watched] = section[at : at + watched]
                at += watched
        else:
            unpack(self.rows, section, at, count, watched, width)
        if lessons:
            self.load_lessons(lessons)

    def load_lessons(self, section: bytes) -> None:
        at = 0
        for k in range(len(self.model.classes)):
            require(len(section) >= at + 4, "LESN")
            self.limits[k], held, slot = struct.unpack_from("<HBB", section, at)
            self.taught[k], self.next_slot[k] = held, slot
            rows = section[at + 4 : at + 4 + held * self.width]
            require(slot < self.slots and held in (slot, self.slots), "LESN")
            self.rows[self.slot_at(k) : self.slot_at(k) + len(rows)] = rows
            at += 4 + held * self.width
        require(at == len(section), "LESN")

    def grow(self, size: int) -> None:
        if size > len(self.rows):
            rows = bytearray(size)
            rows[: len(self.rows)] = self.rows
            self.rows = rows

    def slot_at(self, k: int) -> int:
        """The offset of a class's first slot for lessons."""
        return self.lessons_at + k * self.slots * self.width


def bind(kept: Kept, model: Model) -> None:
    """Make the functions that measure. Lessons may replace `kept.rows`, but no other buffer."""
    point: U8 = kept.point
    probe: I32 = kept.probe
    weights: U32 = kept.weights
    limits: U16 = kept.limits
    taught: U16 = kept.taught
    codes: U32 = model.codes
    status: U32 = model.status
    scores: U32 = model.scores
    odds: U32 = model.weights
    width: int = kept.width
    stress: int = kept.stress
    blank: int = kept.blank
    trained: int = kept.trained
    centres: int = kept.centres
    slots: int = kept.slots
    crowd_weight: int = kept.crowd_weight
    soft_gain: int = model.gain >> 2 | 1
    longest: int = longest_lag(soft_gain)
    probe_buffer = kept.probe

    @hot
    def aim() -> None:
        """Measure from `point`. A weight above 255 is for any gap at all, as between categories."""
        slot = 0
        for j in range(width):
            weight = weights[j]
            probe[slot + CODE] = point[j]
            probe[slot + WEIGHT] = weight if weight < 256 else weight << 8
            probe[slot + MOST_COST] = NO_ROW if weight < 256 else weight
            slot += PROBE_WORDS

    @hot
    def look() -> None:
        """Measure from the row that was last predicted."""
        for j in range(width - 1):
            point[j] = codes[j]
        point[width - 1] = status[1] >> 16
        aim()

    @hot
    def nearest(at: int, count: int, least: int) -> int:
        """The distance to the nearest of `count` rows from an offset, or `least`."""
        return int(nearest_row(kept.rows, probe_buffer, at, count, width, stress, least))

    @hot
    def distance(k: int, least: int) -> int:
        """The same, of a class's centres and lessons."""
        if k < trained:
            least = int(nearest(k * centres * width, centres, least))
        if taught[k]:
            least = int(nearest((trained * centres + k * slots) * width, taught[k], least))
        return least

    @hot
    def anomaly() -> int:
        """How strange the last row was. Ordinary rows stay below 100."""
        k = status[0]
        limit = limits[k]
        if not limit or status[1] & 65535 >= blank:
            return MOST_ANOMALY
        look()
        strangeness = int(distance(k, NO_ROW)) >> 4
        if crowd_weight and k < trained:
            # A row that several classes nearly tie for is often of none of them.
            crowd = weigh(scores, odds, trained, soft_gain, longest, k) - FULL_WEIGHT >> 9
            strangeness += crowd * crowd_weight >> 6
        return UNKNOWN * strangeness // limit if strangeness < 100 * limit else MOST_ANOMALY

    kept.aim, kept.look = aim, look
    kept.nearest, kept.distance = nearest, distance
    model.anomaly, model.unknown = anomaly, lambda: anomaly() >= UNKNOWN


def attach(model: Model) -> None:
    model.kept = Kept(model)
    bind(model.kept, model)
