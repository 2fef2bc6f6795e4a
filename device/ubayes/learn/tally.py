"""The loops that keep a plain model's counts.

They work on the arrays of `counts.Rule`:

- `counts`: a row of `span` cells per class. The last cell holds the class's own count.
- `tables`: a rule, end cell, least vocabulary and smoothing for each table, then for that cell.
- `totals`: for each of those, a total per class, their sum, and how many cells are occupied.
- `dirty`: a bit for each cell whose values are out of date.
"""

from ubayes.hot import U8, U32, hot

# The rules by which a table's counts become probabilities
CELLS, DENSITY, MULTINOMIAL, COMPLEMENT, BERNOULLI = range(5)


@hot
def survey(
    counts: U32, tables: U32, totals: U32, dirty: U8, span: int, classes: int, capacity: int
) -> int:
    """Work out `totals` and mark every cell. Return 0 if one is past the limit."""
    t = at = cell = 0
    while cell < span:
        for k in range(capacity + 2):
            totals[at + k] = 0
        while cell < tables[t + 1]:
            before = total = totals[at + capacity]
            for k in range(classes):
                count = counts[k * span + cell]
                if count >> 29 or total + count >> 29:
                    return 0
                totals[at + k] += count
                total += count
            totals[at + capacity] = total
            if total > before:
                totals[at + capacity + 1] += 1
            dirty[cell >> 3] = 255
            cell += 1
        t += 4
        at += capacity + 2
    return 1


@hot
def clear(counts: U32, start: int, end: int) -> None:
    for i in range(start, end):
        counts[i] = 0


@hot
def halve(counts: U32, count: int, odd: U8, halved: U32) -> None:
    """Round up, so that nothing seen becomes unseen, and keep which counts were odd.

    `halved[0]` says how many are done, so that it can go on, or back, after Ctrl-C.
    """
    for i in range(halved[0], count):
        odd[i >> 3] = odd[i >> 3] & (1 << (i & 7)) - 1 | (counts[i] & 1) << (i & 7)
        counts[i], halved[0] = counts[i] + 1 >> 1, i + 1


@hot
def double(counts: U32, odd: U8, halved: U32) -> None:
    while halved[0]:
        i = halved[0] - 1
        counts[i], halved[0] = 2 * counts[i] - (odd[i >> 3] >> (i & 7) & 1), i


@hot
def note(journal: U32, lesson: U32, count: int, counts: U32, row: int) -> int:
    """List the place and value of each count that a lesson is about to change."""
    for i in range(0, count, 2):
        journal[i] = row + lesson[i]
        journal[i + 1] = counts[row + lesson[i]]
    return count


@hot
def holds(lesson: U32, count: int, counts: U32, row: int) -> int:
    """Whether each of a weighed lesson's amounts is in its count."""
    i = 0
    while i < count and counts[row + lesson[i]] >= lesson[i + 1]:
        i += 2
    return 1 if i == count else 0


@hot
def fits(
    lesson: U32, count: int, tables: U32, totals: U32, capacity: int, unit: int, filled: int
) -> int:
    """Whether each table, `filled` or empty, has room for a lesson: cells and amounts in 256ths."""
    t = i = 0
    while i < count:
        amount = 255
        while i < count and lesson[i] < tables[4 * t + 1]:
            if amount < 0x10000000:
                amount += lesson[i + 1]
            i += 2
        if amount >> 8 > (0x1FFFFFFF - filled * totals[t * (capacity + 2) + capacity]) // unit:
            return 0
        t += 1
    return 1


@hot
def weigh(lesson: U32, count: int, tables: U32, counts: U32, row: int, unit: int, cap: int) -> int:
    """Turn a lesson's amounts into counts. With `cap`, a density gives up no more than it has."""
    t = 0
    for i in range(0, count, 2):
        cell = lesson[i]
        while cell >= tables[t + 1]:
            t += 4
        part = lesson[i + 1] & 255
        amount = unit * (lesson[i + 1] >> 8) + (unit >> 8) * part + ((unit & 255) * part >> 8)
        if tables[t] <= DENSITY and cell + 1 == tables[t + 1]:
            amount = 0  # A missing value.
        elif cap and tables[t] == DENSITY and amount > counts[row + cell]:
            amount = counts[row + cell]
        lesson[i + 1] = amount
    return count


@hot
def add(
    lesson: U32, count: int, sign: int, k: int, fitted: int,
    counts: U32, tables: U32, totals: U32, dirty: U8, span: int, capacity: int,
) -> int:  # fmt: skip
    """Add or subtract a weighed lesson. Returns how many cells it was first to fill or last to
    leave, or -1 as soon as a count would go below 0."""
    t = turned = 0
    for i in range(0, count, 2):
        cell = lesson[i]
        while cell >= tables[4 * t + 1]:
            t += 1
        amount, before = sign * lesson[i + 1], counts[k * span + cell]
        at = t * (capacity + 2)
        if before + amount < 0 or totals[at + k] + amount < 0:
            return -1
        if amount:
            if before == 0 or before + amount == 0:
                others = 0 - before
                for other in range(capacity):
                    others += counts[other * span + cell]
                if others == 0:
                    totals[at + capacity + 1] += sign
                    turned += 1
            counts[k * span + cell] += amount
            totals[at + k] += amount
            totals[at + capacity] += amount
            reach = tables[4 * t + 2] >> 4 if tables[4 * t] == DENSITY and not fitted else 0
            for near in range(cell - reach, cell + reach + 1):
                if near >= 0 and near < span:
                    dirty[near >> 3] |= 1 << (near & 7)
    return turned


@hot
def locate(lesson: U32, codes: U32, tables: U32, count: int, fitted: int) -> int:
    """Begin a lesson with the cell of each plain table, and return its length so far.

    A fitted density is never smoothed again, so there a row is shared with the bins around.
    """
    start = at = 0
    for t in range(count):
        first = last = start + codes[t]
        missing = tables[4 * t + 1] - 1
        if first >= missing:
            first = last = missing
        elif fitted and tables[4 * t] == DENSITY:
            first -= tables[4 * t + 2] >> 4
            last += tables[4 * t + 2] >> 4
            if first < start:
                first = start
            if last >= missing:
                last = missing - 1
        left = 256
        while first <= last:
            lesson[at] = first
            lesson[at + 1] = left // (last + 1 - first)
            left -= lesson[at + 1]
            first += 1
            at += 2
        start = missing + 1
    return at


@hot
def copy(target: U32, at: int, source: U32, start: int, count: int) -> int:
    for i in range(count):
        target[at + i] = source[start + i]
    return at + count
