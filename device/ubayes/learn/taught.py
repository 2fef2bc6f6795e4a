"""Lets kept lessons claim the rows that are nearer to them than to the tables' own answer.

The tables' tests were chosen for the training rows, so they see anything else poorly. Distance then
adds to a class's score: for a class that was taught, for a row that was corrected again and again
("pinned"), and for every class once the lessons show new conditions.
"""

from array import array

from ubayes import Model, require
from ubayes.format import LIVE
from ubayes.hot import U32, hot
from ubayes.learn.store import Store

# The words of `model.claims`: these, and then a record for each class.
USUAL_LEAD, USUAL_DISTANCE, NEW_CONDITIONS, RECORDS = range(4)
# Whether the class was taught; a bit for each slot that is pinned; and how far behind the class may
# be and still have its distance measured.
IS_TAUGHT, PINS, REACH, RECORD_WORDS = range(4)
# In usual leads, the most that distance adds: for a taught class, and for a trained one.
TAUGHT_PULL, TRAINED_PULL = 4, 12
NEAR = 4  # A copy of a lesson is this many times nearer to it than to the training rows.
FARTHEST = 1 << 21
MOST_LEAD = 1 << 19


def nearness(own: int, rival: int) -> int:
    """From -128 at the rival's nearest row to 128 at the class's own."""
    return (rival << 8) // (own + rival + 1) - 128


class Distances:
    """From the row that was last looked at. Each is at most the `least` that is given."""

    def __init__(self, model: Model) -> None:
        self.store, self.claims, self.nearest = model.store, model.claims, model.kept.nearest

    def to_lessons(self, k: int, least: int) -> int:
        return self.nearest(self.store.taught_at[k], self.store.taught[k], least)

    def to_training(self, k: int, least: int) -> int:
        return self.nearest(self.store.trained_at[k], self.store.trained[k], least)

    def to_pins(self, k: int, least: int) -> int:
        pins, at = self.claims[RECORDS + k * RECORD_WORDS + PINS], self.store.taught_at[k]
        while pins:
            if pins & 1:
                least = self.nearest(at, 1, least)
            pins, at = pins >> 1, at + self.store.width
        return least

    def pull(self, k: int, rival: int) -> int:
        """What they add to a class, in 128ths of the usual lead. A trained class only gains."""
        claims = self.claims
        if claims[RECORDS + k * RECORD_WORDS + IS_TAUGHT]:
            to_rival = self.to_training(rival, self.to_lessons(rival, FARTHEST))
            return TAUGHT_PULL * nearness(self.to_lessons(k, FARTHEST), to_rival)
        strange = claims[USUAL_DISTANCE] + 1
        pull, own = 0, NEAR * self.to_pins(k, strange // NEAR + 1)
        if own < strange:
            pull = nearness(own, self.to_training(rival, strange))
        own = self.to_lessons(k, strange) if claims[NEW_CONDITIONS] else strange
        if own < strange:
            to_rival = self.to_training(rival, self.to_lessons(rival, strange))
            pull = max(pull, nearness(own, to_rival))
        return TRAINED_PULL * max(pull, 0)


def bind(model: Model) -> None:
    """Make the `refiner` that the scorer calls while `status[2]` is set."""
    look, pull_of = model.kept.look, Distances(model).pull
    claims: U32 = model.claims
    scores: U32 = model.scores
    status: U32 = model.status
    capacity: int = len(model.scores)

    @hot
    def refine() -> int:
        rival = top = 0
        for k in range(capacity):
            if scores[k] > top and not claims[RECORDS + k * RECORD_WORDS + IS_TAUGHT]:
                rival, top = k, scores[k]
        best, has_looked = rival, 0
        for k in range(capacity):
            record = RECORDS + k * RECORD_WORDS
            if k == rival or scores[k] < LIVE:
                continue
            is_taught = claims[record + IS_TAUGHT]
            is_measured = 0 if is_taught else claims[NEW_CONDITIONS]
            if scores[k] + claims[record + REACH] >= top:
                is_measured |= is_taught | claims[record + PINS]
            pull = -128 * TAUGHT_PULL * is_taught
            if is_measured:
                if not has_looked:
                    look()
                    has_looked = 1
                pull = int(pull_of(k, rival))
            score = scores[k] + (pull * claims[USUAL_LEAD] >> 7)
            scores[k] = score if score > LIVE else LIVE
            if scores[k] > scores[best] or scores[k] == scores[best] and k < best:
                best = k
        status[0] = best
        return best

    model.refiner = refine


def attach(model: Model) -> None:
    section = model.read("TAUG")
    require(len(section) == 4 * (RECORDS + RECORD_WORDS * len(model.classes)), "TAUG")
    spare = len(model.bias) - len(model.classes)
    model.claims = claims = array("I", section + bytes(4 * RECORD_WORDS * spare))
    require(0 < claims[USUAL_LEAD] <= MOST_LEAD and claims[USUAL_DISTANCE] < FARTHEST, "TAUG")
    require(max(claims) < LIVE and claims[NEW_CONDITIONS] < 2, "TAUG")
    model.store = Store(model)
    for k in range(len(model.classes)):
        record = RECORDS + k * RECORD_WORDS
        require(claims[record + IS_TAUGHT] < 2, "TAUG")
        require(not claims[record + PINS] >> model.store.taught[k], "TAUG")
    bind(model)
    model.status[2] = 1
