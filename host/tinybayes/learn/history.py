"""Tells whether two models share lessons, by the hashes that a board keeps of its first ones."""

import struct
from collections.abc import Sequence

import numpy as np

from tinybayes.model import Model
from tinybayes.model.history import FORMAT_1
from tinybayes.train import plain
from ubayes.learn.upkeep import HISTORY_WORDS, MARKS, RUN

# Two boards may well begin with the same row or two, but not with 2**2 of them.
FIRST_TELLING_POWER = 2


def marks(model: Model) -> tuple[list[int], list[int]]:
    """The hashes after 1, 2, 4... lessons, each with its power; and those of earlier merges."""
    words = np.frombuffer(model.section("HIST") or bytes(4 * HISTORY_WORDS), "<u4").tolist()
    own = [power << 24 | words[MARKS + power] for power in range(words[RUN].bit_length())]
    return own, words[HISTORY_WORDS:]


def every_mark(model: Model) -> set[int]:
    own, inherited = marks(model)
    return {*own, *inherited}


def telling_marks(model: Model, start: Model) -> list[int]:
    """Marks that no other board would have, one for each board whose lessons came since `start`."""
    known = every_mark(start)
    own, inherited = marks(model)
    telling = [mark for mark in own[FIRST_TELLING_POWER:] or own[-1:] if mark not in known]
    return telling[:1] + [mark for mark in inherited if mark not in known]


def share_lessons(one: Model, other: Model, start: Model) -> bool:
    return any(
        every_mark(second).intersection(telling_marks(first, start))
        for first, second in ((one, other), (other, one))
    )


def may_come_from(later: Model, earlier: Model, start: Model) -> bool:
    """Format 1 kept no hashes. One of its files may hold another's lessons if it has its counts."""
    origins = [{mark >> 24 for mark in telling_marks(model, start)} for model in (later, earlier)]
    classes = len(earlier.classes)
    if FORMAT_1 not in origins[0] & origins[1] or later.classes[:classes] != earlier.classes:
        return False
    if not later.section("CNTS"):  # Corrections are averaged, so none counts twice.
        return False
    return bool((plain.read_counts(later)[0][:, :classes] >= plain.read_counts(earlier)[0]).all())


def merged(models: Sequence[Model], start: Model) -> bytes:
    """A history that starts afresh, and remembers whose lessons it took in."""
    inherited = {mark for model in models for mark in telling_marks(model, start)}
    words = [0] * HISTORY_WORDS + sorted(inherited | every_mark(start))
    return struct.pack(f"<{len(words)}I", *words)
