"""How the `corrections` rule changes the tables. Errors run from 0 to WHOLE."""

from ubayes import Model
from ubayes.format import LIVE
from ubayes.hot import U8, U16, U32, Bytes, hot
from ubayes.learn.rule import WHOLE
from ubayes.learn.taught import IS_TAUGHT, RECORD_WORDS, RECORDS, USUAL_LEAD
from ubayes.learn.values import nibble_at, note, put_nibble, put_value, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# In 256ths of the training rows' usual lead: a win that leaves no error, and a whole step.
CLEAR_LEAD, STEP = 180, 40


def bind_error(model: Model, rival: U32) -> "Callable[[int], int]":
    claims: U32 = model.claims
    scores: U32 = model.scores
    capacity: int = len(model.scores)
    clear_lead: int = (claims[USUAL_LEAD] * CLEAR_LEAD >> 8) + 1
    score, work = model.score, model.work

    @hot
    def error(k: int) -> int:
        """How far the tables are from a clear win for class k on `codes`. It sets `rival` too."""
        score(work)
        best, top = k, LIVE - 1
        for other in range(capacity):
            is_taught = claims[RECORDS + other * RECORD_WORDS + IS_TAUGHT]
            if scores[other] > top and other != k and not is_taught:
                best, top = other, scores[other]
        rival[0] = best
        lead = scores[k] - top
        if best == k or lead >= clear_lead:
            return 0
        return WHOLE - lead * WHOLE // clear_lead if lead > 0 else WHOLE

    return error


def bind_step(
    model: Model, fine: U8, rarity: Bytes, rival: U32, journal: U32
) -> "Callable[[int, int], None]":
    cells: U32 = model.cells
    table: U8 = model.table
    tables: int = len(model.cells)
    size: int = model.size
    stride: int = model.stride
    bits: int = model.bits
    whole_step: int = model.claims[USUAL_LEAD] * STEP >> 4  # In sixteenths of a value

    @hot
    def step(k: int, error: int) -> None:
        """Raise a class and lower its rival, mostly in the cells that few training rows reach."""
        total = 0
        for t in range(tables):
            total += rarity[cells[t]]
        share = (whole_step * error + (total >> 1)) // total
        for _ in range(2):
            carry = 128
            for t in range(tables):
                cell = cells[t]
                carry = (carry & 255) + share * rarity[cell]
                if carry >> 8:
                    value = value_at(table, cell, k, stride, bits) << 4
                    value += nibble_at(fine, k * size + cell)
                    note(journal, cell, k, value)
                    value += carry >> 8
                    if value >> bits + 4:
                        value = 0 if value < 0 else (16 << bits) - 1
                    put_value(table, cell, k, stride, bits, value >> 4)
                    put_nibble(fine, k * size + cell, value & 15)
            k, share = rival[0], 0 - share

    return step


def bind_rehearse(
    model: Model, error: "Callable[[int], int]", step: "Callable[[int, int], None]"
) -> "Callable[[int, int, int], None]":
    claims: U32 = model.claims
    codes: U32 = model.codes
    inputs: int = len(model.codes)
    rows: U8 = model.store.rows
    trained: U16 = model.store.trained
    trained_at: U32 = model.store.trained_at
    taught: U16 = model.store.taught
    taught_at: U32 = model.store.taught_at

    @hot
    def rehearse(k: int, turn: int, of_lessons: int) -> None:
        """Half a step on one of a class's kept lessons, or of its training rows."""
        at, count = taught_at[k], taught[k]
        if not count or trained[k] and not of_lessons:
            at, count = trained_at[k], trained[k]
        if count and not claims[RECORDS + k * RECORD_WORDS + IS_TAUGHT]:
            at += turn % 251 % count * (inputs + 1)  # Out of step with the classes
            for j in range(inputs):
                codes[j] = rows[at + j]
            half = int(error(k)) >> 1
            if half:
                step(k, half)

    return rehearse


@hot
def fill_unevenly(fine: U8, start: int, end: int) -> None:
    """Uneven fractions keep a row's values from all tipping over at the same lesson."""
    for i in range(start, end):
        put_nibble(fine, i, (i & 255) * 157 >> 4 & 15)
