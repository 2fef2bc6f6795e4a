"""The loops that turn a plain model's counts into its integer tables.

`tally.py` describes the arrays. Logarithms are in 2**-14 bits. Most lessons change one class's odds
and no other's, so each loop takes that class as `only`, or else EVERY.
"""

from array import array

from ubayes.format import LIVE
from ubayes.hot import U8, U32, hot, inline
from ubayes.learn.tally import BERNOULLI, COMPLEMENT, DENSITY
from ubayes.learn.values import put_value, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EVERY = -1
EVEN = 0x100000  # The log of a probability of 1. It keeps every log positive.


@inline
def log2(x: int) -> int:
    """64 + the logarithm of a positive number, good to about one part in 10,000."""
    whole = 29
    step = 16
    while step:
        if x >> 30 - step == 0:
            x <<= step
            whole -= step
        step >>= 1
    x = x >> 14 & 32767
    bend = 14475 - (x * (8710 - (x * (4798 - (x * 1456 >> 15)) >> 15)) >> 15)
    return 64 + (whole << 14) + (x + ((x * (32768 - x) >> 14) * bend >> 16) + 1 >> 1)


@hot
def log2_by_call(x: int) -> int:
    """For the loops that run too seldom to be worth a copy."""
    return log2(x)


def bind_norms(rule: "Any") -> "Callable[[int], None]":
    tables: U32 = rule.tables
    totals: U32 = rule.totals
    fitted: U32 = rule.fitted
    norms: U32 = rule.norms
    dirty: U8 = rule.dirty
    count: int = rule.count
    capacity: int = rule.capacity
    # Narrow values cannot show a 64th of a bit, so most lessons rewrite only their own cells.
    grain: int = 0 if rule.model.bits == 16 else 8

    @hot
    def renew_norms(only: int) -> None:
        """Take the log of each smoothed total, and mark the whole of a table in which one moved."""
        start = 0
        for t in range(count):
            at, kind, end = t * (capacity + 2), tables[4 * t], tables[4 * t + 1]
            vocabulary = totals[at + capacity + 1]
            if vocabulary < tables[4 * t + 2]:
                vocabulary = tables[4 * t + 2]
            # Any lesson changes the odds of every absent Bernoulli token.
            moved = 1 if kind == BERNOULLI else 0
            shift = 0 if kind == BERNOULLI else grain
            for k in range(0 if only == EVERY else only, capacity if only == EVERY else only + 1):
                rows = totals[count * (capacity + 2) + k]
                alpha = 1 if kind == DENSITY and fitted[k] else tables[4 * t + 3]
                total = totals[at + k]
                if kind == COMPLEMENT:
                    total = totals[at + capacity] - total
                total = rows + 2 * alpha if kind == BERNOULLI else total + alpha * vocabulary
                norm = 0
                if rows:
                    norm = int(log2_by_call(total if total else 1))
                    norm = (norm >> shift << shift) + (1 << shift >> 1)
                moved |= norm ^ norms[t * capacity + k]
                norms[t * capacity + k] = norm
            if moved:
                for cell in range(start, end):
                    dirty[cell >> 3] |= 1 << (cell & 7)
            start = end

    return renew_norms


@inline
def mean_around(counts: U32, row: int, cell: int, reach: int, start: int, missing: int) -> int:
    """A taught class has no fitted density, so it takes the mean of the bins around."""
    total = width = 0
    for near in range(cell - reach, cell + reach + 1):
        if start <= near < missing or near == cell:
            total += counts[row + near]
            width += 1
    return total // width


def bind_cells(rule: "Any") -> "Callable[[int], None]":
    counts: U32 = rule.counts
    tables: U32 = rule.tables
    fitted: U32 = rule.fitted
    norms: U32 = rule.norms
    absences: U32 = rule.absences
    dirty: U8 = rule.dirty
    span: int = rule.span
    capacity: int = rule.capacity
    scale: int = rule.scale
    table: U8 = rule.model.table
    stride: int = rule.model.stride
    bits: int = rule.model.bits
    top: int = (1 << bits) - 1
    logs: U32 = array("I", bytearray(4 * capacity))

    @hot
    def take_logs(cell: int, t: int, only: int) -> int:
        """Put each class's log-probability in `logs`, and return the best.

        With `only`, the others are left out unless their values show that they may be the best.
        """
        kind, alpha = tables[4 * t], tables[4 * t + 3]
        total = best = 0
        for k in range(capacity):
            total += counts[k * span + cell]
        for k in range(capacity):
            if only != EVERY and k != only:
                value = value_at(table, cell, k, stride, bits)
                if value < top:
                    continue
            norm = norms[t * capacity + k]
            log = EVEN if norm else 0
            if norm and total:  # A cell that no class has seen says nothing.
                count = counts[k * span + cell]
                if kind == DENSITY and not fitted[k]:
                    start, missing = tables[4 * t - 3] if t else 0, tables[4 * t + 1] - 1
                    reach = tables[4 * t + 2] >> 4
                    count = mean_around(counts, k * span, cell, reach, start, missing)
                elif kind == COMPLEMENT:
                    count = total - count
                elif kind == BERNOULLI:  # The odds are against the token's absence.
                    absent = counts[k * span + span - 1] - count
                    absent = int(log2_by_call(alpha + absent if absent > 0 else alpha))
                    if norm > absent and absences[k] < 0x4000000:
                        absences[k] += norm - absent
                    norm = absent
                log = log2(count + (1 if kind == DENSITY and fitted[k] else alpha)) - norm
                log = EVEN - log if kind == COMPLEMENT else EVEN + log
            logs[k] = log
            if log > best:
                best = log
        return best

    @hot
    def rewrite_cells(only: int) -> None:
        """In each dirty cell the best class gets the top value, and others less by their lag."""
        for k in range(capacity):
            absences[k] = 0
        t = cell = 0
        while cell < span - 1:
            if dirty[cell >> 3] == 0:
                cell |= 7
            elif dirty[cell >> 3] >> (cell & 7) & 1:
                dirty[cell >> 3] ^= 1 << (cell & 7)
                while cell >= tables[4 * t + 1]:
                    t += 1
                # The other classes' values stand if this one was not the best, and still is not.
                first = end = best = 0
                if only != EVERY:
                    value = value_at(table, cell, only, stride, bits)
                    if value < top:
                        first, end, best = only, only + 1, int(take_logs(cell, t, only))
                if not end or logs[first] == best:
                    first, end, best = 0, capacity, int(take_logs(cell, t, EVERY))
                for k in range(first, end):
                    value = top - ((best - logs[k] >> 2) * scale + 4096 >> 13)
                    put_value(table, cell, k, stride, bits, value if logs[k] and value > 0 else 0)
            cell += 1

    return rewrite_cells


def bind_biases(rule: "Any") -> "Callable[[], None]":
    totals: U32 = rule.totals
    priors: U32 = rule.priors
    absences: U32 = rule.absences
    bias: U32 = rule.model.bias
    capacity: int = rule.capacity
    scale: int = rule.scale
    rows_at: int = rule.count * (capacity + 2)

    @hot
    def rewrite_biases() -> None:
        for k in range(capacity):
            units = 0
            if totals[rows_at + k]:
                log = int(log2_by_call(priors[k] if priors[k] else totals[rows_at + k]))
                log += (1 << 27) - absences[k]
                units = LIVE + (log >> 15) * scale + ((log & 32767) * scale + 16384 >> 15)
            bias[k] = units

    return rewrite_biases
