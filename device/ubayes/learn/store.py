"""The learning side of the kept rows: slots for lessons, and the training rows to rehearse."""

import struct
from array import array

from ubayes import Model, require
from ubayes.hot import U8, U32, hot
from ubayes.kept import NO_ROW

MAX_LIMIT = 65535
# A near copy is within this many 16ths of its class's limit.
NEAR_COPY = 2


@hot
def copy_row(target: U8, to: int, source: U8, at: int, width: int) -> None:
    for j in range(width):
        target[to + j] = source[at + j]


@hot
def widen_row(codes: U32, rows: U8, at: int, inputs: int) -> None:
    for j in range(inputs):
        codes[j] = rows[at + j]


def training_rows(model: Model) -> "list[bytes]":
    """Decode ROWS: each trained class's rows, one after another."""
    section, width = model.read("ROWS", True), model.kept.width
    counts = section[: model.kept.trained]
    at = len(counts)
    require(len(section) == at + sum(counts) * width, "ROWS")
    result = []
    for count in counts:
        result.append(section[at : at + count * width])
        at += count * width
    return result


class Store:
    """Gives `model.kept.rows` its slots for every class, and after them the training rows.

    Class k has `trained[k]` rows from offset `trained_at[k]`, and `taught[k]` from `taught_at[k]`.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.kept = kept = model.kept
        self.width, self.slots, self.taught = kept.width, kept.slots, kept.taught
        classes = range(len(model.bias))
        self.taught_at = array("I", [kept.slot_at(k) for k in classes])
        self.trained = array("H", [0 for _ in classes])
        self.trained_at = array("I", [0 for _ in classes])
        at = kept.slot_at(len(classes))
        training = training_rows(model)
        kept.grow(at + sum([len(rows) for rows in training]))
        self.rows = kept.rows
        for k, rows in enumerate(training):
            self.trained[k], self.trained_at[k] = len(rows) // self.width, at
            self.rows[at : at + len(rows)] = rows
            at += len(rows)
        # What `undo` puts back: the class that kept a row, or -1, and how it was before.
        self.changed = -1
        self.row_before = bytearray(self.width)
        self.changed_at = self.limit_before = self.taught_before = self.slot_before = 0

    def recall(self, at: int) -> None:
        """Put the row at an offset into `model.codes`, ready to be scored."""
        widen_row(self.model.codes, self.rows, at, self.width - 1)

    def begin(self) -> None:
        """Start a lesson, which is as far back as `undo` will go."""
        self.changed = -1

    def keep(self, k: int) -> bool:
        """Keep the row last predicted as a lesson of class k, unless it is a near copy of one."""
        kept = self.kept
        kept.look()
        near = (kept.limits[k] or kept.first_limit) * NEAR_COPY + 1
        distance = kept.nearest(self.taught_at[k], self.taught[k], NO_ROW)
        # A training row does not count towards the score, so it cannot stand in for a strange row.
        if distance < near or (
            kept.nearest(self.trained_at[k], self.trained[k], near) < near
            and kept.distance(k, NO_ROW) >> 4 < kept.limits[k]
        ):
            return False
        self.add(k)
        if k >= kept.trained or not kept.limits[k]:
            self.adapt_limit(k, distance)
        return True

    def add(self, k: int) -> int:
        """Keep the point in place of a class's oldest lesson, and return its slot."""
        next_slot = self.kept.next_slot
        slot = next_slot[k]
        self.put(k, slot)
        next_slot[k] = (slot + 1) % self.slots
        if self.taught[k] == slot:
            self.taught[k] = slot + 1
        return slot

    def put(self, k: int, slot: int) -> None:
        """Write the point into one of a class's slots, so that `undo` can take it out."""
        kept = self.kept
        self.changed_at = at = self.taught_at[k] + slot * self.width
        copy_row(self.row_before, 0, self.rows, at, self.width)
        self.limit_before, self.taught_before = kept.limits[k], self.taught[k]
        self.slot_before = kept.next_slot[k]
        self.changed = k
        copy_row(self.rows, at, kept.point, 0, self.width)

    def adapt_limit(self, k: int, distance: int) -> None:
        """Move a taught class's limit towards twice the gap from a lesson to the earlier ones."""
        kept = self.kept
        limit = kept.limits[k]
        if distance < NO_ROW:
            # One stray lesson must not blunt the flag, so it can at most double the limit.
            limit += (min(distance >> 3, 5 * limit) - limit) // 4
        kept.limits[k] = min(max(limit, kept.first_limit), MAX_LIMIT)

    def undo(self) -> None:
        kept, k = self.kept, self.changed
        if k >= 0:
            copy_row(self.rows, self.changed_at, self.row_before, 0, self.width)
            kept.limits[k], self.taught[k] = self.limit_before, self.taught_before
            kept.next_slot[k] = self.slot_before

    def remove(self, k: int) -> None:
        """Drop a taught class. Those after it move down."""
        kept = self.kept
        self.changed = -1
        for words in (kept.limits, kept.taught, kept.next_slot):
            words[k:] = words[k + 1 :] + array("H", [0])
        start, end = kept.slot_at(k), kept.slot_at(len(kept.limits) - 1)
        copy_row(self.rows, start, self.rows, kept.slot_at(k + 1), end - start)

    def restore(self, base: bool) -> None:
        self.changed = -1
        self.kept.load(base)

    def sections(self) -> "list[tuple[bytes, int, list[bytes | memoryview]]]":
        """The learned state, as `container.write` takes it."""
        kept = self.kept
        chunks: list[bytes | memoryview] = []
        for k in range(len(self.model.classes)):
            at = self.taught_at[k]
            chunks.append(struct.pack("<HBB", kept.limits[k], self.taught[k], kept.next_slot[k]))
            chunks.append(memoryview(self.rows)[at : at + self.taught[k] * self.width])
        return [(b"lesn", sum([len(chunk) for chunk in chunks]), chunks)]
