"""What the `corrections` rule makes of a lesson: whether it is strange, news, or cause to step."""

from ubayes import Model
from ubayes.hot import U8, U16, U32, hot, inline
from ubayes.learn.learner import hashed
from ubayes.learn.rule import WHOLE
from ubayes.learn.taught import NEW_CONDITIONS, USUAL_DISTANCE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LEAST_PATIENCE = 10 * WHOLE  # So that no ten lessons, however wrong, change a table
# `seen` has a bit for each hash of a hard lesson. It starts afresh when a quarter are set.
SEEN_BITS, SEEN_BYTES, MOST_SEEN = 2039, 256, 512
# The words of `state`: these, and then for each class how far it has been lowered, and a bit for
# each of its slots that has been corrected twice.
SURPLUS, STRANGE_SURPLUS, TURN, SEEN_COUNT, CLASSES = range(5)
DEBT, REPEATS, CLASS_WORDS = range(3)


def bind_distance(model: Model, rival: U32) -> "Callable[[int], int]":
    trained: U16 = model.store.trained
    trained_at: U32 = model.store.trained_at
    strange: int = model.claims[USUAL_DISTANCE] + 1
    look, nearest = model.kept.look, model.kept.nearest

    @hot
    def distance_to_training(k: int) -> int:
        """To the training rows of the class or else its rival, up to just past the usual."""
        look()
        distance = int(nearest(trained_at[k], trained[k], strange))
        if distance < strange:
            return distance
        return int(nearest(trained_at[rival[0]], trained[rival[0]], strange))

    return distance_to_training


@inline
def is_first_time(seen: U8, state: U32, lesson: int) -> int:
    """Mark a lesson's hash as seen. One in eight or so is mistaken for an earlier one."""
    bit = lesson % SEEN_BITS
    if seen[bit >> 3] >> (bit & 7) & 1:
        return 0
    if state[SEEN_COUNT] >= MOST_SEEN:
        for j in range(SEEN_BYTES):
            seen[j] = 0
        state[SEEN_COUNT] = 0
    seen[bit >> 3] |= 1 << (bit & 7)
    state[SEEN_COUNT] += 1
    return 1


@inline
def outgrows(state: U32, surplus: int, change: int, patience: int) -> int:
    """Change one of the surpluses, and say whether it is now past the patience."""
    total = state[surplus] + change
    state[surplus] = 0 if total < 0 else 2 * patience if total > 2 * patience else total
    return 1 if total > patience else 0


def bind_judge(
    model: Model, state: U32, seen: U8, rival: U32,
    allowances: U16, patience: int, strange_patience: int, trusting: int,
) -> "Callable[[int, int, int, int], int]":  # fmt: skip
    claims: U32 = model.claims
    scores: U32 = model.scores
    inputs: int = len(model.codes)
    hash_of, codes = hashed, model.codes

    @hot
    def judge(k: int, error: int, is_strange: int, weight: int) -> int:
        """Enter a lesson in the surpluses and debts. Returns how much of its error to correct."""
        forgets = 1 if model.forget else 0
        if error and weight == 1 and not forgets:
            is_news = is_first_time(seen, state, int(hash_of(k, codes, inputs)))
            if not is_news:
                return 0
        if trusting or forgets or scores[k] > scores[rival[0]]:
            state[CLASSES + k * CLASS_WORDS + DEBT] = 0
        excess = weight * (WHOLE * is_strange - allowances[2 * k + 1])
        claims[NEW_CONDITIONS] = outgrows(state, STRANGE_SURPLUS, excess, strange_patience)
        excess = weight * (error - allowances[2 * k])
        is_worse = outgrows(state, SURPLUS, excess, LEAST_PATIENCE if forgets else patience)
        if not is_worse:
            return 0
        debt = CLASSES + rival[0] * CLASS_WORDS + DEBT
        if error > (WHOLE - state[debt]) * weight:
            error = (WHOLE - state[debt]) * weight
        state[debt] += (error + weight - 1) // weight
        return error

    return judge
