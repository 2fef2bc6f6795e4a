"""Gives a model `learn`, `unlearn`, `undo`, `remove`, `reset`, `save` and `save_if_due`.

Learning's code and memory are loaded at the first of those calls, so that a board which wakes only
to predict pays for this module alone. But a long buffer is taken at once, while the heap is whole.
"""

import struct

from ubayes import module, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ubayes import Model

SETTINGS = "<BI"  # RULE: the rule's number, and `forget`
COUNTERS = "<III"  # SEQN: `lessons`, `session` and `sequence`
SMALL_INT = 0x3FFFFFFF  # The largest that needs no allocation; ticks wrap here too.
# By their number in RULE, the modules that say what a lesson does.
RULES = ("counts", "corrections", "cautious", "nearest", "normal", "false_alarms")
COUNTING = ("counts", "cautious")
LONG_BUFFER = 8192  # Bytes that a heap which has been in use may not have in one piece

# Models with lessons to save, by path. `flash` and `pull` save them after stopping the program.
unsaved: "dict[str, Model]" = {}


def attach(model: "Any") -> None:
    settings, counters = model.read("RULE"), model.read("SEQN") or bytes(12)
    require(len(settings) == 5 and settings[0] < len(RULES) and len(counters) == 12, "RULE")
    number, model.forget = struct.unpack(SETTINGS, settings)
    model.lessons, model.session, model.sequence = struct.unpack(COUNTERS, counters)
    require(model.forget | model.lessons <= SMALL_INT, "RULE")
    model.unsaved = model.autosave = 0
    if isinstance(model.source, str):
        unsaved.pop(model.source, None)

    def start_learning() -> "Any":
        if not model.learner:
            model.learner = module("learn.learner").Learner(model, RULES[number])
            model.learn = model.learner.learn
        return model.learner

    def learn(row: "Any", label: "Any" = None, weight: int = 1) -> "int | None":
        return start_learning().learn(row, label, weight)

    def forward(name: str) -> None:
        def call(*given: "Any", **named: "Any") -> None:
            getattr(start_learning(), name)(*given, **named)

        setattr(model, name, call)

    for name in ("unlearn", "undo", "remove", "reset", "save"):
        forward(name)
    model.start_learning, model.learn = start_learning, learn
    model.save_if_due = lambda: bool(model.unsaved) and model.learner.save_if_due()
    counts = 4 * model.size * len(model.bias) if RULES[number] in COUNTING else 0
    if max(counts, len(model.table)) > LONG_BUFFER:
        try:
            start_learning()
        except MemoryError:
            pass  # The model can still predict. A lesson tries again, and says what is wrong.
