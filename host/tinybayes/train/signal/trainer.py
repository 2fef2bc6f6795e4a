"""From labelled samples to a model that takes samples."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tinybayes.data import Training
from tinybayes.dataset import Dataset
from tinybayes.errors import BudgetError
from tinybayes.progress import Progress, part, stages, unseen
from tinybayes.settings import Settings
from tinybayes.signal.plan import Layout
from tinybayes.signal.quantities import describe_window
from tinybayes.train.signal.examples import Examples, Source
from tinybayes.train.signal.fitting import WindowFitter
from tinybayes.train.signal.planning import Planner
from tinybayes.train.signal.trials import choose_window, clearly_better, windows_to_try
from tinybayes.train.trainer import Trained, on_one_thread

# How far along training is once it has its window, and then its examples.
CHOSEN, CUT = 0.25, 0.5


@on_one_thread
def train(
    samples: Dataset | Training,
    settings: Settings,
    progress: Progress = unseen,
    validate: bool = True,
) -> Trained:
    """Train on consecutive samples, whose `groups` are recordings, and validate by recording."""
    source = Source.of(samples)
    planner = Planner(source, settings)
    window = settings.window
    if not isinstance(window, int):
        windows = windows_to_try(source, planner.rate_hz)
        window = choose_window(
            source, windows, planner.layout, settings.seed, part(progress, 0, CHOSEN)
        )
    examples = source.examples(planner.layout(window), progress=part(progress, CHOSEN, CUT))
    channels = source.outline.columns
    examples = (people := examples.by_person()) or examples
    folds = examples.folds(settings.seed)
    if people:
        folds = folds._replace(description="held out as whole people, so as for a new user")
    # Sound is always blended. For other samples, held-out recordings decide if the kind is open.
    ways = [True] if source.outline.sound else [False, True][: 1 + (settings.kind == "auto")]
    splits = folds.splits if validate or len(ways) > 1 else []
    stage = iter(stages(part(progress, CUT, 1), len(ways) * len(splits) + 1))

    def fit(
        known: Examples, blended: bool, accuracy: float | None = None
    ) -> tuple[Trained, Layout]:
        return WindowFitter(known, channels, settings, blended, accuracy, next(stage)).fit()

    def guess(known: np.ndarray, held: np.ndarray, blended: bool) -> np.ndarray:
        # Each fold chooses its own features, or the choice would have seen held-out windows.
        trial, layout = fit(examples.take(known), blended)
        return trial.model.predict(examples.take(held).rows_for(layout, channels)).best

    guesses = {}
    for way in ways if splits else ():
        with suppress(BudgetError):  # The least budget that works is the final fit's to name.
            guesses[way] = np.concatenate([guess(*split, way) for split in splits])
    blended = ways[0]
    if len(guesses) > 1:
        truth = folds.rows.labels[folds.tested]
        blended = clearly_better(folds, guesses[True] == truth, guesses[False] == truth)
    is_measured = validate and blended in guesses
    measured = folds.accuracy(guesses[blended], "windows") if is_measured else None
    trained, _ = fit(examples, blended, measured.share if measured else None)
    trained.notes += [*planner.notes, *(folds.caveats if measured else ())]
    trained.facts["Window"] = describe_window(Layout.of(trained.model.device))
    return replace(trained, measured=measured)
