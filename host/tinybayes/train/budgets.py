"""Measures what a budget costs in accuracy, and finds the least that costs next to nothing."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.errors import BudgetError
from tinybayes.model import Model
from tinybayes.settings import DEFAULT_BUDGET, PLAIN_KINDS, DefaultBudget, Settings
from tinybayes.train.choice import Choice
from tinybayes.train.sampling import prior_weights, sample
from tinybayes.train.splits import Splitter

# With spare classes, buffers and the runtime, the last takes up to 140 kB of a Pico's 200.
LADDER = tuple(kilobytes << 10 for kilobytes in (1, 2, 4, 8, 16, 32, 48))
MOST_ROWS, FOLDS, ENOUGH_TESTED = 15_000, 4, 250
# A budget costs too much if a larger one gains this share of the rows, and a standard error more.
COSTLY = 0.03
# A budget is enough once it is this close to the largest.
NEAR = 0.01


class Advice(NamedTuple):
    budget: int
    # What it gains over the budget that was tried, as a share of the rows. None if nothing fitted.
    gain: float | None


def may_cost_accuracy(rows: Dataset, settings: Settings, choice: Choice | None) -> bool:
    """Whether it is worth the time to try larger budgets."""
    if settings.budget >= LADDER[-1]:
        return False
    if choice is None:
        return True
    if choice.held_out and choice.error < COSTLY + NEAR:
        return False
    return bool(rows.texts) or settings.budget < max(choice.fit.ample_bytes, DEFAULT_BUDGET)


def advise(
    rows: Dataset,
    splitter: Splitter,
    settings: Settings,
    fit: Callable[[Dataset, Settings], Choice],
    fits: bool,
) -> Advice | None:
    """A larger budget, if held-out rows show that this one costs more than a few points."""
    rows = sample(rows, MOST_ROWS, settings.seed)
    folds = splitter.folds(rows, FOLDS, ENOUGH_TESTED)
    if not folds.splits:
        return None if fits else Advice(LADDER[-1], None)
    tested = rows.take(folds.tested)
    weights = prior_weights(tested, settings) / len(tested)

    def right(settings: Settings) -> tuple[np.ndarray, str]:
        """A 1 for each row that is guessed right, and the kind that was chosen."""
        guesses = []
        for known, held_out in folds.splits:
            model = Model(fit(rows.take(known), settings).fit.blueprint.to_bytes())
            guesses.append(model.predict(rows.take(held_out)).best)
        return 1.0 * (np.concatenate(guesses) == tested.labels), model.meta["kind"]

    try:
        best, kind = right(replace(settings, budget=LADDER[-1]))
    except BudgetError:
        return None
    try:
        gains = best - right(settings)[0]
    except BudgetError:
        gains = None
    if gains is not None and gains @ weights < COSTLY + gains.std() / np.sqrt(len(gains)):
        return None
    if kind in PLAIN_KINDS and not rows.texts:
        settings = replace(settings, kind=kind)  # Choosing again at each step would take long.
    budget, shortfall = LADDER[-1], 0.0
    for smaller in (each for each in LADDER[-2::-1] if each > settings.budget):
        try:
            behind = (best - right(replace(settings, budget=smaller))[0]) @ weights
        except BudgetError:
            break
        if behind > NEAR:
            break
        budget, shortfall = smaller, max(behind, 0)
    return Advice(budget, None if gains is None else float(gains @ weights - shortfall))


def note(advice: Advice, tried: int) -> str:
    larger = f"{advice.budget >> 10}k"
    if not isinstance(tried, DefaultBudget):
        return (
            f"the budget of {tried:,} bytes costs about {100 * (advice.gain or 0):.0f} points of "
            f"accuracy, which --budget {larger} would win back"
        )
    loss = (
        "no model fits"
        if advice.gain is None
        else f"it is about {100 * advice.gain:.0f} points less accurate"
    )
    return (
        f"the budget was raised to {larger}, since {loss} in the usual {tried >> 10}k. "
        "To set a limit, give --budget"
    )
