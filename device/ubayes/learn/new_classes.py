"""Learns a class that had no training rows, and leaves the other classes' values as they are.

It is Naive Bayes on the class's kept lessons: its value in a cell grows with how many of them reach
that cell, against how often the training rows did. `taught` adds their distance to the row.
"""

from ubayes import Model
from ubayes.format import LIVE
from ubayes.hot import U8, U32, Bytes, hot, inline
from ubayes.learn.evidence import CLASS_WORDS, CLASSES
from ubayes.learn.rule import ALL
from ubayes.learn.store import widen_row
from ubayes.learn.taught import (
    IS_TAUGHT,
    NEW_CONDITIONS,
    REACH,
    RECORD_WORDS,
    RECORDS,
    USUAL_LEAD,
)
from ubayes.learn.values import nibble_at, note, put_nibble, put_value, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# In 256ths of the usual lead: the worth of a bit of evidence in every table, and how far behind its
# rival the class may be and still have its distance measured.
BIT_WORTH, TAUGHT_REACH = 177, 192
# In the same unit, how far behind a training row's usual best score the class starts; and what it
# is given for each halving of its 16 rows, since fewer rows lie farther from a new one. A stream's
# windows overlap, so few of them stand for a narrow class, not a sparse one.
FOR_ROWS, FOR_TAKES, FOR_WINDOWS = (100, 64), (72, 64), (128, 0)
FEWEST_ROWS = 5  # That the bias reckons with, so that one stray label takes few rows


@inline
def log2_of_sixteenths(x: int) -> int:
    """Both in sixteenths, from 1 up. It is exact at powers of two, and straight between them."""
    whole = 0
    while x >= 32:
        x >>= 1
        whole += 16
    return whole + x - 16


def bind_count(
    model: Model, counts: U8, rarity: Bytes, journal: U32, worth: int
) -> "Callable[[int, int], None]":
    cells: U32 = model.cells
    table: U8 = model.table
    tables: int = len(model.cells)
    size: int = model.size
    stride: int = model.stride
    bits: int = model.bits

    @hot
    def count(k: int, change: int) -> None:
        """Add the row last scored to a class's counts, or take it out."""
        for t in range(tables):
            cell = cells[t]
            rows = nibble_at(counts, k * size + cell)
            note(journal, cell, k, value_at(table, cell, k, stride, bits) << 4 | rows)
            if 0 <= rows + change <= 15:
                rows += change
            # The smoothing is eight rows, spread over the cells as the training rows are.
            value = log2_of_sixteenths(16 + 4 * rows * rarity[cell]) * worth + 128 >> 8
            if value >> bits:
                value = (1 << bits) - 1
            put_value(table, cell, k, stride, bits, value)
            put_nibble(counts, k * size + cell, rows)

    return count


def close_gap(words: "Any", at: int, count: int) -> None:
    for i in range(at, len(words)):
        words[i] = words[i + count] if i + count < len(words) else 0


class NewClasses:
    """It keeps a class's counts where the corrections rule would keep its `fine` sixteenths."""

    def __init__(self, rule: "Any") -> None:
        self.rule = rule
        self.usual_lead = rule.claims[USUAL_LEAD]
        self.worth = self.usual_lead * BIT_WORTH >> 4  # Of a bit in all tables, in sixteenths
        find = rule.model.find
        start = FOR_WINDOWS if find("WNDW") else FOR_TAKES if find("EVNT") else FOR_ROWS
        self.handicap, self.head_start = start
        per_table = self.worth // len(rule.model.cells)
        self.count = bind_count(rule.model, rule.fine, rule.rarity, rule.journal, per_table)

    def learn(self, k: int) -> None:
        rule = self.rule
        model, store = rule.model, rule.store
        was_full = store.taught[k] == store.slots
        if not store.keep(k):
            return
        rule.work_before[ALL] = model.work
        model.score(model.work)  # For the row's cells
        self.count(k, 1)
        if was_full:
            widen_row(model.codes, store.row_before, 0, len(model.codes))
            model.score(model.work)
            self.count(k, -1)
        model.work[ALL] = rule.work_before
        self.set_bias(k)

    def set_bias(self, k: int) -> None:
        rule = self.rule
        rows = max(rule.store.taught[k], FEWEST_ROWS)
        halvings = 64 - log2_of_sixteenths(16 * rows)
        behind = log2_of_sixteenths(16 + 2 * rows) * self.worth >> 8
        behind += self.usual_lead * (self.handicap - (self.head_start * halvings >> 4)) >> 8
        rule.model.bias[k] = max(rule.usual_score - behind, LIVE)
        record = RECORDS + k * RECORD_WORDS
        rule.claims[record + IS_TAUGHT] = 1
        rule.claims[record + REACH] = self.usual_lead * TAUGHT_REACH >> 8
        rule.start_measuring()

    def recount(self, k: int) -> None:
        """Work a class's values out afresh from its kept lessons."""
        rule = self.rule
        model, store = rule.model, rule.store
        for cell in range(model.size):
            rule.put(cell, k, 0)
        for slot in range(store.taught[k]):
            rule.journal[0] = 1
            store.recall(store.taught_at[k] + slot * store.width)
            model.score(model.work)
            self.count(k, 1)
        self.set_bias(k)

    def remove(self, k: int) -> None:
        rule = self.rule
        model, fine, table = rule.model, rule.fine, rule.model.table
        last = len(model.classes) - 1
        for later in range(k + 1, last + 1):
            for cell in range(model.size):
                value = value_at(table, cell, later, model.stride, model.bits)
                rule.put(cell, later - 1, value << 4 | nibble_at(fine, later * model.size + cell))
        for cell in range(model.size):
            rule.put(cell, last, 0)
        close_gap(model.bias, k, 1)
        close_gap(rule.claims, RECORDS + k * RECORD_WORDS, RECORD_WORDS)
        close_gap(rule.state, CLASSES + k * CLASS_WORDS, CLASS_WORDS)
        model.status[2] = any(rule.claims[NEW_CONDITIONS:])
