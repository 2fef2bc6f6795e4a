"""From labelled rows to a finished model, with an honest figure for its accuracy."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from tinybayes.dataset import Dataset
from tinybayes.errors import BudgetError, TinybayesError, check_range
from tinybayes.limits import MAX_CLASSES, MAX_MODEL_BYTES
from tinybayes.model import Model
from tinybayes.model.blueprint import check_names
from tinybayes.progress import Progress, stages, unseen
from tinybayes.settings import KINDS, DefaultBudget, Settings
from tinybayes.train import budgets, kept, preparation, validation
from tinybayes.train.accuracy import Accuracy
from tinybayes.train.choice import Choice, choose
from tinybayes.train.fit import Fit
from tinybayes.train.grouped.shape import is_integral
from tinybayes.train.notes import rare_classes, unlabelled_rows
from tinybayes.train.sampling import class_counts, stand_in
from tinybayes.train.splits import Splitter, trial_rows

Result = TypeVar("Result")
# Training's matrices are small. More threads gain nothing, and stall each other on a busy PC.
on_one_thread = threadpool_limits.wrap(limits=1, user_api="blas")


@dataclass
class Trained:
    model: Model
    # What was chosen, in the trainer's own terms.
    description: str
    unused_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # None if the rows were too few to hold any out.
    measured: Accuracy | None = None
    # The same share for the model before it was rounded to integers.
    float_accuracy: float | None = None
    # Further lines for the user, by heading.
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def accuracy(self) -> float | None:
        return self.measured.share if self.measured else None


@on_one_thread
def train(
    dataset: Dataset,
    settings: Settings,
    progress: Progress = unseen,
    validate: bool = True,
    *,
    gap: int = 0,
    reserved: int = 0,
    amend: Callable[[Fit, Dataset], Dataset] | None = None,
) -> Trained:
    """Fit a model on all the rows, after measuring on held-out ones how well that works.

    For windows of a stream: `gap` rows beside a held-out block overlap it, and `amend` may add
    `reserved` bytes to the fit before it is finished. It returns the rows laid out anew.
    """
    check(dataset, settings)
    splitter = Splitter.suiting(dataset, settings.seed, gap)
    rows = stand_in(dataset, trial_rows(dataset, validation.MOST_ROWS, settings))
    folds = splitter.folds(rows, validation.FOLDS, validation.ENOUGH_TESTED) if validate else None
    splits = folds.splits if folds else []
    stage = stages(progress, len(splits) + 1)

    def fit(known: Dataset, settings: Settings, progress: Progress = unseen) -> Choice:
        return fit_within_budget(known, settings, reserved, splitter, progress)

    first = None
    with suppress(BudgetError):
        first = fit(dataset, settings, stage[0])
    may_grow = isinstance(settings.budget, DefaultBudget)
    advice = None
    if (may_grow or validate and first) and budgets.may_cost_accuracy(rows, settings, first):
        advice = budgets.advise(rows, splitter, settings, fit, fits=first is not None)
    notes = [budgets.note(advice, settings.budget)] if advice else []
    if advice and may_grow:
        settings, first = replace(settings, budget=advice.budget), None

    def attempt(tried: Settings) -> tuple[Choice, validation.Validation | None]:
        choice = first or fit(dataset, tried)
        if not (folds and splits):
            return choice, None
        return choice, validation.cross_validate(
            folds, lambda n, known: fit(known, tried, stage[n])
        )

    choice, measured = or_smallest_budget(attempt, settings)
    blueprint = choice.fit.blueprint
    blueprint.meta["integral"] = is_integral(rows.values)
    blueprint.meta["accuracy"] = measured and measured.accuracy.share
    used = {spec.column for spec in blueprint.inputs}
    used |= set(dataset.texts) if "BAGS" in blueprint.sections else set()
    unused = [column.name for j, column in enumerate(dataset.columns) if j not in used]
    notes += unlabelled_rows(dataset, settings, choice.fit.used_unlabelled)
    notes += rare_classes(dataset, settings, measured.matrix if measured else None)
    if folds and measured:
        notes += folds.caveats

    if amend:
        dataset = amend(choice.fit, dataset)
    held_out = choice.held_out and (dataset.take(choice.held_out[0]), choice.held_out[1])
    kept.add(blueprint, dataset, settings, held_out)
    preparation.prepare(blueprint, dataset, settings, gap)
    progress(1)
    trained = Trained(Model(blueprint.to_bytes()), choice.fit.description, unused, notes)
    if measured:
        trained.measured, trained.float_accuracy = measured.accuracy, measured.float_accuracy
    return trained


def check(dataset: Dataset, settings: Settings) -> None:
    check_names(dataset.columns, dataset.classes)
    if settings.kind not in KINDS:
        raise TinybayesError(f"the kind {settings.kind!r} is not one of {', '.join(KINDS)}")
    check_range("the budget", settings.budget, 0, MAX_MODEL_BYTES)
    check_range("alpha", settings.alpha or 0, 0, 1000)
    check_range("the number of spare classes", settings.spare_classes, 0, MAX_CLASSES)
    check_range("the false-alarm rate", settings.false_alarms, 0, 1)
    check_range("the seed", settings.seed, 0, 1 << 64)
    for name, least in settings.thresholds.items():
        check_range(f"the threshold of {name!r}", least, 0, 1)
        if name not in dataset.classes:
            raise TinybayesError(f"there is a threshold for {name!r}, but no such class")
    if not dataset.columns:
        raise TinybayesError("there are no input columns to train on")
    if not class_counts(dataset).any():
        raise TinybayesError("there are no labelled rows to train on")
    weights = dataset.weights
    if weights is not None and not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise TinybayesError("row weights must be finite and not negative, and not all 0")


def fit_within_budget(
    dataset: Dataset, settings: Settings, reserved: int, splitter: Splitter, progress: Progress
) -> Choice:
    """Fit in what the budget leaves once the thresholds and the unknown flag have their bytes."""
    least = [round(1000 * settings.thresholds.get(name, 0)) for name in dataset.classes]
    thresholds = np.array(least if any(least) else [], "<u2").tobytes()

    def room(budget: int) -> int:
        flag = kept.reserved_bytes(dataset, replace(settings, budget=budget))
        return budget - flag - len(thresholds) - reserved

    try:
        choice = choose(
            dataset, replace(settings, budget=room(settings.budget)), splitter, progress
        )
    except BudgetError as error:
        # The flag's share grows with the budget, so the shortfall alone may not be enough.
        budget = error.needed
        while room(budget) < error.needed or budget <= settings.budget:
            budget += 1
        raise BudgetError(budget) from None
    if thresholds:
        choice.fit.blueprint.sections["THRS"] = thresholds
    return choice


def or_smallest_budget(attempt: Callable[[Settings], Result], settings: Settings) -> Result:
    """The attempt's result, or an error with a budget that has been seen to work.

    What a model needs depends on the columns that it picks, which can differ from fold to fold.
    """
    budget = settings.budget
    while True:
        try:
            result = attempt(replace(settings, budget=budget))
        except BudgetError as error:
            budget = error.needed
            continue
        if budget > settings.budget:
            raise BudgetError(budget)
        return result
