"""The plain learning rule: a lesson adds to counts, and the tables are a function of the counts."""

import struct
from array import array

from ubayes import Model, require
from ubayes.learn import logs, rule, tally
from ubayes.learn.logs import EVERY
from ubayes.learn.tally import BERNOULLI, COMPLEMENT, DENSITY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HEADER = "<III"
LIMIT = 1 << 29  # No table's total reaches this, so sums stay small ints.
MAX_SHIFT = 19  # Times the greatest weight, a row is still a small int.
NOT_LEARNED = "cannot unlearn a row that this class has not learned"


def words(count: int) -> "array[int]":
    return array("I", bytearray(4 * count))


class Rule(rule.Rule):
    """A row counts 2**shift. Before a total would overflow, the counts and the shift step down."""

    def __init__(self, model: Model, store: "Any" = None) -> None:
        super().__init__(model, store)
        self.capacity = capacity = len(model.bias)
        self.span = model.size + 1
        self.count = count = self.read_header(False)
        require(len(model.cells) <= count, "CNTS")
        try:
            # With the spare classes' room, which a heap that is in use may not have in one piece.
            self.counts = array("I", range(self.span * capacity))
        except MemoryError:
            raise MemoryError("no room for the counts: train with a smaller --budget")
        self.priors, self.fitted, self.absences = words(capacity), words(capacity), words(capacity)
        self.tables = words(4 * count + 4)
        self.totals = words((count + 1) * (capacity + 2))
        self.norms = words(count * capacity)
        self.dirty = bytearray(self.span + 7 >> 3)
        # What `undo` needs: the bits that halving dropped, and the counts that a lesson changed.
        self.odd, self.halved = bytearray(len(self.counts) + 7 >> 3), words(1)
        self.forgot, self.noted = False, 0
        self.bag = bag = getattr(model, "bag", None)
        self.renew_norms, self.rewrite_cells = logs.bind_norms(self), logs.bind_cells(self)
        self.rewrite_biases = logs.bind_biases(self)
        self.restore(False)
        # Under these rules, a lesson of one class changes the odds of the others.
        self.is_shared = max([self.tables[4 * t] for t in range(count)] or [0]) >= COMPLEMENT
        self.table_words = 2 * len(model.cells)
        for t in range(0, 4 * len(model.cells), 4):
            if self.tables[t] == DENSITY:
                self.table_words += 4 * (self.tables[t + 2] >> 4)
        # A lesson is a list of cells, each with an amount.
        self.lesson = words(self.table_words + 2 + (len(bag.items) if bag else 0))
        self.journal = words(len(self.lesson))

    def read_header(self, base: bool) -> int:
        at, length = self.model.find("CNTS", base) or (0, 0)
        require(length >= 12, "CNTS")
        with self.model.open() as file:
            file.seek(at)
            self.shift, self.scale, count = struct.unpack(HEADER, file.read(12))
        require(self.shift <= MAX_SHIFT and 0 < self.scale <= 2048 and 16 * count < length, "CNTS")
        return count

    def restore(self, base: bool) -> None:
        scale = self.scale
        require(self.read_header(base) == self.count and self.scale == scale, "CNTS")
        at, length = self.model.find("CNTS", base) or (0, 0)
        length -= 28 + 8 * self.capacity + 16 * self.count
        classes = len(self.model.classes)
        # Classes that have no counts may be left off the end.
        require(length % (4 * self.span) == 0 <= length <= 4 * self.span * classes, "CNTS")
        tally.clear(self.counts, length // 4, len(self.counts))
        with self.model.open() as file:
            file.seek(at + 12)
            for part in (self.priors, self.fitted, self.tables):
                file.readinto(part)
            file.readinto(memoryview(self.counts)[: length // 4])
        start = 0
        for t in range(0, len(self.tables), 4):
            kind, end, vocabulary, alpha = self.tables[t : t + 4]
            require(kind <= BERNOULLI and start < end and vocabulary <= end - start, "CNTS")
            require(0 < alpha * max(2, end - start) <= LIMIT, "CNTS")
            start = end
        require(start == self.span and max(self.priors) < LIMIT, "CNTS")
        self.loaded_shift = self.shift
        self.loaded_alphas = [self.tables[t] for t in range(3, len(self.tables), 4)]
        self.halved[0] = len(self.counts)
        require(self.survey(), "CNTS")
        # The file's tables are up to date already, so the first lesson need not rewrite them all.
        self.renew_norms(EVERY)
        self.dirty[rule.ALL] = bytes(len(self.dirty))

    def survey(self) -> int:
        """Work out the smoothing and the totals afresh, and leave every cell to be refreshed."""
        halvings = self.loaded_shift - self.shift
        for t in range(self.count + 1):
            self.tables[4 * t + 3] = (self.loaded_alphas[t] - 1 >> halvings) + 1
        classes, self.is_surveyed = len(self.model.classes), True
        return tally.survey(
            self.counts, self.tables, self.totals, self.dirty, self.span, classes, self.capacity
        )

    def rows_of(self, k: int) -> int:
        return self.counts[(k + 1) * self.span - 1] >> self.shift

    def list_cells(self, k: int) -> int:
        """Make the row just predicted the `lesson`, with amounts in 256ths. Returns its length."""
        model, bag = self.model, self.bag
        if bag and self.table_words + 2 + bag.length > len(self.lesson):
            self.journal += words(bag.length)
            self.lesson += words(bag.length)
        lesson = self.lesson
        at = tally.locate(lesson, model.codes, self.tables, len(model.cells), self.fitted[k])
        if bag:
            bag.list_counts(model)
            at = tally.copy(lesson, at, bag.items, 0, bag.length)
        lesson[at], lesson[at + 1] = self.span - 1, 256
        return at + 2

    def fits(self, length: int, unit: int, filled: int) -> int:
        lesson = self.lesson
        return tally.fits(lesson, length, self.tables, self.totals, self.capacity, unit, filled)

    def weigh(self, length: int, k: int, weight: int) -> None:
        unit = abs(weight) << self.shift
        tally.weigh(self.lesson, length, self.tables, self.counts, k * self.span, unit, weight < 0)

    def has_counted(self, k: int, weight: int) -> bool:
        """Whether a class's counts could hold the row just predicted."""
        length = self.list_cells(k)
        if not self.fits(length, weight << self.shift, 0):
            return False
        self.weigh(length, k, -weight)
        return bool(tally.holds(self.lesson, length, self.counts, k * self.span))

    def check(self, k: int, weight: int) -> None:
        if weight < 0 and not self.has_counted(k, -weight):
            raise ValueError(NOT_LEARNED)
        # Halving makes room for any lesson that would take no more than half of an empty table.
        if weight > 0 and self.bag and not self.fits(self.list_cells(k), 2 * weight, 0):
            raise ValueError("the row's counts are too large for this weight")

    def begin(self) -> None:
        self.noted = 0
        self.forgot, self.halved[0] = False, len(self.counts)

    def learn(self, row: "Any", k: int, weight: int) -> None:
        length, sign = self.list_cells(k), 1 if weight > 0 else -1
        if sign > 0:
            self.store.keep(k)
            while not self.fits(length, weight << self.shift, 1):
                self.count_more_coarsely()
        self.weigh(length, k, weight)
        self.noted = tally.note(self.journal, self.lesson, length, self.counts, k * self.span)
        turned = tally.add(
            self.lesson, length, sign, k, self.fitted[k],
            self.counts, self.tables, self.totals, self.dirty, self.span, self.capacity,
        )  # fmt: skip
        if turned < 0:  # The row has a word more often than the class has.
            raise ValueError(NOT_LEARNED)
        self.forget_if_due()
        self.refresh(EVERY if turned or self.is_shared or self.is_surveyed else k)

    def count_more_coarsely(self) -> None:
        """Old rows stay equal to new ones until the shift runs out. `undo` does not reverse it."""
        self.shift, self.halved[0] = max(self.shift - 1, 0), 0
        self.halve()

    def forget_if_due(self) -> None:
        if self.model.forget and self.model.lessons % self.model.forget == 0:
            self.forgot, self.halved[0] = True, 0
            self.halve()

    def halve(self) -> None:
        tally.halve(self.counts, len(self.counts), self.odd, self.halved)
        self.survey()

    def undo(self) -> None:
        if self.forgot:
            tally.double(self.counts, self.odd, self.halved)
        else:
            self.halve()  # Whatever Ctrl-C left of counting more coarsely
        for i in range(0, self.noted, 2):
            self.counts[self.journal[i]] = self.journal[i + 1]
        self.rebuild()

    def remove(self, k: int) -> None:
        span, last = self.span, len(self.model.classes) - 1
        tally.copy(self.counts, k * span, self.counts, (k + 1) * span, (last - k) * span)
        tally.clear(self.counts, last * span, (last + 1) * span)
        self.rebuild()

    def rebuild(self) -> None:
        """Work the model's tables and biases out afresh from the counts."""
        self.survey()
        self.refresh()

    def refresh(self, only: int = EVERY) -> None:
        """Bring the model's tables and biases up to date with the counts, or with one class's."""
        self.renew_norms(only)
        self.rewrite_cells(only)
        self.rewrite_biases()
        self.is_surveyed = False

    def sections(self) -> "list[tuple[bytes, int, Any]]":
        parts = (
            array("I", (self.shift, self.scale, self.count)),
            self.priors,
            self.fitted,
            self.tables,
            memoryview(self.counts)[: self.span * len(self.model.classes)],
        )
        return [(b"cnts", 4 * sum([len(part) for part in parts]), parts)]
