"""A lesson from start to end, whatever the rule. It is learned whole or not at all.

Only what each lesson runs is here. The rest is in `upkeep`, which is in RAM only while it runs.
"""

import gc
import sys
import time

from ubayes import Model, module
from ubayes.hot import U32, hot
from ubayes.learn import SMALL_INT, unsaved
from ubayes.learn.store import Store
from ubayes.learn.upkeep import HASH, MARKS, RUN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ubayes.learn.rule import Rule

MAX_WEIGHT = 1024
SURE = 95  # The confidence from which an unlabelled row is learned
# A board may sleep at any time after it wakes, so its first saves do not wait for `autosave`.
# Lessons leave a few of them for the call to `save_if_due` that comes before the sleep.
PROMPT_LESSONS, PROMPT_SAVES = 8, 10

MICROPYTHON = sys.implementation.name == "micropython"
ticks_ms = getattr(time, "ticks_ms", lambda: time.time_ns() // 1000000)


@hot
def hashed(start: int, words: U32, count: int) -> int:
    for i in range(count):
        start = start * 37 + (words[i] & 0xFFFFF) + 1 & 0xFFFFFF
    return start


@hot
def add_to_history(history: U32, run: int, start: int, codes: U32, count: int) -> None:
    """Hash a lesson's codes onto `start`, as the one that follows `run` others."""
    history[HASH] = int(hashed(start & 0xFFFFFF, codes, count))
    history[RUN] = run + 1 if run < SMALL_INT else run
    if not run & run + 1:  # There are now 2**power.
        power = 0
        while run >> power:
            power += 1
        history[MARKS + power] = history[HASH]


class Learner:
    # `upkeep.start` sets these.
    trained: int  # How many classes the base has
    category_room: "list[tuple[int, int]]"  # Categorical columns, and the names each has room for
    history: U32

    def __init__(self, model: Model, rule: str) -> None:
        self.model = model
        self.bag = getattr(model, "bag", None)
        self.saved_at, self.saves = ticks_ms(), 0
        self.undoable = False
        # The function of `upkeep` that must run first, since Ctrl-C left work undone.
        self.unfinished = ""
        # What the last lesson found, for `undo`. `new_names` has the place of each new category.
        self.classes_before = self.lessons_before = self.run_before = self.hash_before = 0
        self.new_names: Any = ()
        module("learn.upkeep", keep=False).start(self)
        self.names: Any = self.category_room and module("learn.names")  # An import is slow.
        rules = module("learn." + rule)
        if MICROPYTHON:
            gc.collect()  # Or the long buffers are strewn among the garbage of importing.
        self.store = model.store = model.store or Store(model)
        self.rule: Rule = rules.Rule(model, self.store)

    def learn(
        self, row: "Any", label: "Any" = None, weight: int = 1, sign: int = 1
    ) -> "int | None":
        """Learn a row and return its class's index, or None for an unlabelled row in doubt."""
        model, rule = self.model, self.rule
        classes = model.classes
        if self.unfinished:
            self.upkeep(self.unfinished)
        if type(weight) is not int or not 0 < weight <= MAX_WEIGHT:
            raise ValueError("weight must be a whole number from 1 to 1024")
        if row is None:
            row = getattr(model, "features", None)
            if row is None:
                raise ValueError("no row given, and no complete window or event yet")
        k = rule.see(row)
        if label in classes:
            k = classes.index(label)
        elif label is not None or sign < 0:
            label = module("learn.names").class_name(model, label, sign > 0)
            k = classes.index(label) if label in classes else len(classes)
        elif not rule.labelled:
            k = 0
        elif not classes or model.confidence() < SURE or model.unknown():
            return None
        new_names: Any = ()
        if self.category_room and sign > 0 and (label or not rule.labelled):
            new_names = self.names.new_categories(model, self.category_room, row)
        rule.check(k, sign * weight)
        try:
            self.apply(row, k, label, new_names, sign * weight)
        except BaseException:
            if self.unfinished:
                self.upkeep(self.unfinished)
            raise
        if model.autosave:
            self.save_if_due(PROMPT_LESSONS)
        return k

    def apply(self, row: "Any", k: int, label: str, new_names: "Any", weight: int) -> None:
        model, rule, history = self.model, self.rule, self.history
        self.undoable = False
        self.new_names = new_names
        self.classes_before = classes = len(model.classes)
        self.lessons_before = lessons = model.lessons
        self.run_before = run = history[RUN]
        self.hash_before = start = history[HASH]
        self.store.begin()
        rule.begin()
        self.unfinished = "take_back"
        if k == classes:
            model.classes.append(label)
            start ^= sum(label.encode())
        if new_names:
            for column, _, name in new_names:
                model.categories[column].append(name)
            model.predict(row)
        if self.bag:
            start = hashed(start, self.bag.items, self.bag.length)
        add_to_history(history, run, start + 37 * k + weight, model.codes, len(model.codes))
        model.lessons = lessons + (lessons < SMALL_INT)
        rule.learn(row, k, weight)
        self.note_change()
        self.unfinished, self.undoable = "", True

    def note_change(self) -> None:
        model = self.model
        if not model.unsaved and isinstance(model.source, str):
            unsaved[model.source] = model
        if model.unsaved < SMALL_INT:
            model.unsaved += 1

    def upkeep(self, name: str, *arguments: "Any") -> "Any":
        functions = module("learn.upkeep", keep=False)
        if self.unfinished and name not in (self.unfinished, "reset"):
            getattr(functions, self.unfinished)(self)
        return getattr(functions, name)(self, *arguments)

    def unlearn(self, row: "Any", label: "Any", weight: int = 1) -> None:
        self.learn(row, label, weight, -1)

    def undo(self) -> None:
        """Exactly reverse the last lesson."""
        self.upkeep("undo")

    def remove(self, label: "Any") -> None:
        """Delete a taught class, and free its room."""
        self.upkeep("remove", label)

    def reset(self) -> None:
        """Drop every lesson. The file keeps them until the next save."""
        self.upkeep("reset")

    def save(self, path: "str | None" = None) -> None:
        """Store the model where it came from, or from now on at `path`."""
        model, source = self.model, self.model.source
        # First, so that a full disk is not retried on every lesson.
        self.saved_at, self.saves = ticks_ms(), min(self.saves + 1, PROMPT_SAVES)
        module("storage", keep=False).save(model, self.upkeep("sections"), path)
        model.unsaved = 0
        if isinstance(source, str):
            unsaved.pop(source, None)

    def save_if_due(self, prompt: int = PROMPT_SAVES) -> bool:
        """Save if lessons are unsaved and `model.autosave` seconds have passed since the last."""
        model = self.model
        if not model.unsaved or not model.autosave or model.autosave < 0:
            return False
        seconds = (ticks_ms() - self.saved_at & SMALL_INT) // 1000
        if self.saves >= prompt and seconds < model.autosave:
            return False
        self.save()
        return True
