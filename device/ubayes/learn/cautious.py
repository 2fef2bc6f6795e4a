"""Counting for the text and count models that `auto` chose: only what the model is unsure of.

A row stops being counted once the model has it right, so one row repeated cannot swamp the rest.
As with corrections, nothing is counted while the model is unsure no more often than it was of its
training rows. The first few lessons are too few to do harm, and are all counted. So is a mistake
from the third time in a row that it is corrected.
"""

import struct
from array import array

from ubayes import Model, require
from ubayes.learn import counts
from ubayes.learn.learner import MAX_WEIGHT, hashed
from ubayes.learn.rule import ALL, WHOLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ubayes.learn.store import Store

HEADER = "<II"
SURE = 90  # The confidence from which a right answer needs no lesson
FIRST_ROWS = 20  # A class with fewer counts every lesson.
INSISTENT = 3
MOST_EMPHASIS = 16
# The words of `state`: the surplus, the last lesson's hash, and how often in a row it was corrected
SURPLUS, LAST_HASH, CORRECTIONS, STATE_WORDS = range(4)


class Rule(counts.Rule):
    def __init__(self, model: Model, store: "Store") -> None:
        section = model.read("FREE")
        require(len(section) == 8 + 2 * model.kept.trained, "FREE")
        self.free_lessons, self.patience = struct.unpack_from(HEADER, section)
        self.allowances = array("H", section[8:] + bytes(2 * len(model.bias)))
        # Unless they count for more, a new class's few words are lost in the smoothing.
        self.emphasis = min(max(self.free_lessons, 1), MOST_EMPHASIS)
        self.passed_over = False
        self.state, self.state_before = counts.words(STATE_WORDS), counts.words(STATE_WORDS)
        super().__init__(model, store)

    def restore(self, base: bool) -> None:
        super().restore(base)
        section = self.model.read("SURP", base) or bytes(4 * STATE_WORDS)
        require(len(section) == 4 * STATE_WORDS, "SURP")
        self.state[ALL] = array("I", section)

    def emphasized(self, k: int, weight: int) -> int:
        if k < self.model.kept.trained:
            return weight
        return min(max(weight * self.emphasis, -MAX_WEIGHT), MAX_WEIGHT)

    def check(self, k: int, weight: int) -> None:
        weight = self.emphasized(k, weight)
        # A row that was passed over is not among the counts, so there is nothing to unlearn.
        may_be = weight < 0 and self.model.lessons > self.free_lessons
        self.passed_over = may_be and not self.has_counted(k, -weight)
        if not self.passed_over:
            super().check(k, weight)

    def begin(self) -> None:
        super().begin()
        self.state_before[ALL] = self.state

    def learn(self, row: "Any", k: int, weight: int) -> None:
        if self.passed_over or weight > 0 and not self.is_needed(k, weight):
            self.forget_if_due()
            if self.forgot:
                self.refresh()
        else:
            super().learn(row, k, self.emphasized(k, weight))

    def is_needed(self, k: int, weight: int) -> bool:
        model, state = self.model, self.state
        is_wrong = model.status[0] != k
        is_unsure = is_wrong or model.confidence() < SURE
        surplus = state[SURPLUS] + weight * (WHOLE * is_unsure - self.allowances[k])
        state[SURPLUS] = min(max(surplus, 0), 2 * self.patience)
        lesson = hashed(k, model.codes, len(model.codes))
        if self.bag:
            lesson = hashed(lesson, self.bag.items, self.bag.length)
        earlier = state[CORRECTIONS] if lesson == state[LAST_HASH] else 0
        state[LAST_HASH], state[CORRECTIONS] = lesson, is_wrong * min(earlier + weight, INSISTENT)
        if model.forget or model.lessons <= self.free_lessons or self.rows_of(k) < FIRST_ROWS:
            return True
        if state[CORRECTIONS] == INSISTENT:
            return True
        return is_unsure and (surplus > self.patience or k >= model.kept.trained)

    def undo(self) -> None:
        super().undo()
        self.state[ALL] = self.state_before

    def sections(self) -> "list[Any]":
        return super().sections() + [(b"surp", 4 * STATE_WORDS, (self.state,))]
