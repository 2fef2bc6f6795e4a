"""The default rule. It keeps the lessons that are hard or strange, and uses them in three ways.

- A row that is corrected three times is pinned: it and its close copies take that label.
- Once lessons are often strange, unlike any training row, conditions are new. A row then goes to
  the nearest lesson, if that is nearer than the training rows. `taught` does this and the above.
- Once lessons are harder than the training rows were, each one steps the tables: its class rises
  in the row's cells, and its best rival falls.

"Often" and "harder" mean by a surplus of ten rows or more, so a few wrong labels change nothing.
A row counts only once, so repeating it does no harm. A class is lowered by one whole step at most
until it next wins a lesson of its own, so lessons of other classes cannot sink it.

A class that had no training rows is learned by `new_classes` instead.
"""

import struct
from array import array

from ubayes import Model, module, require
from ubayes.format import LIVE
from ubayes.learn import rule
from ubayes.learn.evidence import (
    CLASS_WORDS,
    CLASSES,
    DEBT,
    REPEATS,
    SEEN_BYTES,
    TURN,
    bind_distance,
    bind_judge,
)
from ubayes.learn.rule import ALL, WHOLE
from ubayes.learn.steps import bind_error, bind_rehearse, bind_step, fill_unevenly
from ubayes.learn.taught import (
    FARTHEST,
    IS_TAUGHT,
    MOST_LEAD,
    NEAR,
    NEW_CONDITIONS,
    PINS,
    REACH,
    RECORD_WORDS,
    RECORDS,
    USUAL_DISTANCE,
    USUAL_LEAD,
)
from ubayes.learn.values import put_nibble, put_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ubayes.learn.store import Store

HEADER = "<IIIIIB"
HEADER_BYTES = 21
REHEARSALS = 2  # To each step, at half its length
MOST_SLOTS = 24  # A class's slots are the bits of a word.


class Rule(rule.Rule):
    """`fine` has a nibble for each class and cell: the sixteenths that the table's value omits."""

    def __init__(self, model: Model, store: "Store") -> None:
        super().__init__(model, store)
        capacity, trained = len(model.bias), model.kept.trained
        section = model.read("STEP", True)
        require(len(section) == HEADER_BYTES + 4 * trained + model.size, "STEP")
        fields = struct.unpack_from(HEADER, section)
        usual_lead, self.usual_score, usual_distance = fields[:3]
        self.rarity = section[HEADER_BYTES + 4 * trained :]
        require(0 < usual_lead <= MOST_LEAD and usual_distance < FARTHEST, "STEP")
        require(LIVE <= self.usual_score < 2 * LIVE and max(fields[3:]) < 1 << 26, "STEP")
        require(len(model.cells) and min(self.rarity) and store.slots <= MOST_SLOTS, "STEP")
        # Each class's usual error, and usual share of strange rows
        allowances = array("H", section[HEADER_BYTES : -model.size])
        allowances += array("H", bytearray(4 * (capacity - trained)))
        self.is_bound = bool(model.find("TAUG"))
        if not self.is_bound:
            model.claims = array("I", bytearray(4 * (RECORDS + RECORD_WORDS * capacity)))
        self.claims = claims = model.claims
        claims[USUAL_LEAD], claims[USUAL_DISTANCE] = usual_lead, usual_distance
        self.fine = bytearray(model.size * capacity + 1 >> 1)
        self.state = array("I", bytearray(4 * (CLASSES + CLASS_WORDS * capacity)))
        self.seen = bytearray(SEEN_BYTES)
        # What `undo` needs. A step notes two words for each of two classes in every table.
        self.journal = array("I", bytearray(4 + 16 * (1 + REHEARSALS) * len(model.cells)))
        self.claims_before, self.state_before = claims[ALL], self.state[ALL]
        self.seen_before, self.work_before = self.seen[ALL], model.work[ALL]
        self.bias_before = memoryview(array("I", model.bias))
        self.rival = rival = array("I", [0])
        self.error = bind_error(model, rival)
        self.step = bind_step(model, self.fine, self.rarity, rival, self.journal)
        self.rehearse = bind_rehearse(model, self.error, self.step)
        self.trusting = fields[5]
        self.distance_to_training = bind_distance(model, rival)
        self.judge = bind_judge(model, self.state, self.seen, rival, allowances, *fields[3:])
        self.new_classes: Any = None
        self.restore(False)

    def begin(self) -> None:
        self.journal[0] = 1
        self.claims_before[ALL], self.state_before[ALL] = self.claims, self.state
        self.seen_before[ALL], self.bias_before[ALL] = self.seen, self.model.bias

    def learn(self, row: "Any", k: int, weight: int) -> None:
        model = self.model
        if self.claims[RECORDS + k * RECORD_WORDS + IS_TAUGHT] or model.bias[k] < LIVE:
            self.new_class_learner().learn(k)
            return
        answer = model.status[0]
        self.work_before[ALL] = model.work
        error = self.error(k)
        distance = self.distance_to_training(k)
        is_strange = distance > self.claims[USUAL_DISTANCE]
        is_news = True
        if error or is_strange or answer != k:
            is_news = self.keep(k, answer, distance // NEAR + 1, weight) or weight > 1
        error = is_news and self.judge(k, error, is_strange, weight)
        if error:
            self.correct(k, error)
        model.work[ALL] = self.work_before  # `confidence()` is still that of the lesson's row.
        if self.claims[NEW_CONDITIONS] or self.claims[RECORDS + k * RECORD_WORDS + PINS]:
            self.start_measuring()

    def slot_of_copy(self, k: int, near: int) -> int:
        """The slot of a class's lesson that is within `near` of the row, or else -1."""
        kept, store = self.model.kept, self.store
        if kept.nearest(store.taught_at[k], store.taught[k], near) == near:
            return -1
        return (kept.probe[-1] - store.taught_at[k]) // store.width

    def keep(self, k: int, answer: int, near: int, weight: int) -> bool:
        """Keep the row, or count one more correction of its copy. Returns whether it had none."""
        slot = self.slot_of_copy(k, near)
        is_new = slot < 0
        if is_new:
            slot = self.store.add(k)
            self.unpin(k, slot)
        elif answer != k:
            self.store.put(k, slot)
        if answer != k:
            if self.claims[RECORDS + answer * RECORD_WORDS + PINS]:  # The last word stands.
                near = self.claims[USUAL_DISTANCE] // NEAR + 1
                self.unpin(answer, self.slot_of_copy(answer, near))
            repeats = CLASSES + k * CLASS_WORDS + REPEATS
            corrections = weight + (0 if is_new else 1 + (self.state[repeats] >> slot & 1))
            if corrections > 1:
                self.state[repeats] |= 1 << slot
            if corrections > 2:
                self.pin(k, slot)
        return is_new

    def pin(self, k: int, slot: int) -> None:
        """Pin a slot that holds the row last scored."""
        claims, scores = self.claims, self.model.scores
        record = RECORDS + k * RECORD_WORDS
        lag = min(scores[self.rival[0]] - scores[k] + (claims[USUAL_LEAD] >> 1), LIVE - 1)
        claims[record + REACH] = max(claims[record + REACH], lag)
        claims[record + PINS] |= 1 << slot

    def unpin(self, k: int, slot: int) -> None:
        if slot >= 0:
            self.claims[RECORDS + k * RECORD_WORDS + PINS] &= ~(1 << slot)
            self.state[CLASSES + k * CLASS_WORDS + REPEATS] &= ~(1 << slot)

    def correct(self, k: int, error: int) -> None:
        """Step the tables. Then rehearse the class that fell, and one more, taken in turn."""
        rival = self.rival[0]
        self.step(k, error)
        self.state[TURN] = turn = self.state[TURN] + 1 & 0xFFFF
        # Where classes overlap, hard lessons are often noise, and typical rows steady the tables.
        self.rehearse(rival, turn, self.trusting)
        self.rehearse(turn % len(self.model.classes), turn + 1, True)

    def start_measuring(self) -> None:
        if not self.is_bound:
            module("learn.taught").bind(self.model)
            self.is_bound = True
        self.model.status[2] = 1

    def new_class_learner(self) -> "Any":
        self.new_classes = self.new_classes or module("learn.new_classes").NewClasses(self)
        return self.new_classes

    def put(self, cell: int, k: int, sixteenths: int) -> None:
        model = self.model
        table, fine = model.table, self.fine
        put_value(table, cell, k, model.stride, model.bits, sixteenths >> 4)
        put_nibble(fine, k * model.size + cell, sixteenths & 15)

    def undo(self) -> None:
        journal = self.journal
        for at in range(journal[0] - 2, 0, -2):
            self.put(journal[at] >> 8, journal[at] & 255, journal[at + 1])
        self.claims[ALL], self.state[ALL] = self.claims_before, self.state_before
        self.seen[ALL], self.model.bias[ALL] = self.seen_before, self.bias_before
        self.model.status[2] = any(self.claims[NEW_CONDITIONS:])

    def remove(self, k: int) -> None:
        self.new_class_learner().remove(k)

    def restore(self, base: bool) -> None:
        model, fine, state = self.model, self.fine, self.state
        if base:
            for i in range(NEW_CONDITIONS, len(self.claims)):
                self.claims[i] = 0
            model.status[2] = 0
        place = model.find("FINE", base)
        if place:
            require(place[1] == len(fine), "FINE")
            model.read("FINE", base, fine)
        else:
            fine[ALL] = bytes(len(fine))
            for k in range(len(model.classes)):
                if model.bias[k] >= LIVE:
                    fill_unevenly(fine, k * model.size, (k + 1) * model.size)
        section = model.read("DEBT", base) or bytes(SEEN_BYTES + 4 * len(state))
        require(len(section) == SEEN_BYTES + 4 * len(state), "DEBT")
        self.seen[ALL], state[ALL] = section[:SEEN_BYTES], array("I", section[SEEN_BYTES:])
        require(max(state) < 1 << 28, "DEBT")
        for k in range(len(model.bias)):
            require(state[CLASSES + k * CLASS_WORDS + DEBT] <= WHOLE, "DEBT")

    def sections(self) -> "list[Any]":
        parts = [(b"fine", self.fine), (b"debt", bytes(self.seen) + bytes(self.state))]
        claims = self.claims[: RECORDS + RECORD_WORDS * len(self.model.classes)]
        if any(claims[NEW_CONDITIONS:]):
            parts.append((b"taug", bytes(claims)))
        return [(tag, len(data), (data,)) for tag, data in parts]
