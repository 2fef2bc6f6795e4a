"""Decision thresholds: a class is predicted only at or above its least probability."""

from array import array

from ubayes import Model, require
from ubayes.format import LIVE
from ubayes.hot import U16, U32, hot
from ubayes.internals import length_of
from ubayes.odds import longest_lag, weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def thousandths(model: Model) -> "array[int]":
    """Each class's threshold. A taught class lies past the section's end, and has none."""
    section, length = model.read("THRS"), 2 * len(model.bias)
    require(len(section) % 2 == 0, "THRS")
    least = array("H", (section + bytes(length))[:length])
    require(max(least) <= 1000, "THRS")
    return least


def attach(model: Model) -> None:
    least: U16 = thousandths(model)
    scores: U32 = model.scores
    weights: U32 = model.weights
    status: U32 = model.status
    gain: int = model.gain
    longest: int = longest_lag(gain)
    likeliest, classes = model.predict, model.classes

    @hot
    def predict(row: "Any") -> int:
        best = int(likeliest(row))
        total = weigh(scores, weights, length_of(classes), gain, longest, best)
        top = LIVE - 1  # Just below any class that has rows
        for k in range(length_of(classes)):
            # weight * 1000 >= least * total, divided so as to stay a small int.
            if scores[k] > top and (not least[k] or weights[k] * 1000 // least[k] >= total):
                best = k
                top = scores[k]
        status[0] = best
        return best

    model.predict = predict
