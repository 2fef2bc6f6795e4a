"""From takes, or a labelled stream, to a model that answers once for each event."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.errors import TinybayesError
from tinybayes.progress import Progress, stages, unseen
from tinybayes.settings import Settings
from tinybayes.train.channels import check_rate
from tinybayes.train.events import summary
from tinybayes.train.events.examples import collect, needs_noises
from tinybayes.train.events.fitting import fit, mixings
from tinybayes.train.events.material import gather
from tinybayes.train.events.planning import plan_for
from tinybayes.train.events.validation import FOLDS, Trial, folds_of
from tinybayes.train.trainer import Trained, on_one_thread

CLEAR_WIN = 0.01  # In accuracy: what the unmixed measures must gain, as they cost a board more


@on_one_thread
def train(
    outline: Dataset,
    parts: Iterable[Dataset],
    settings: Settings,
    progress: Progress = unseen,
) -> Trained:
    """`parts` are batches of samples with the columns and classes of `outline`.

    It always validates, since held-out takes also set how readily the model answers.
    """
    check(settings)
    material = gather(outline, parts, settings)
    plan = plan_for(material, settings.seed)
    if needs_noises(plan):
        material = material.with_background_class()
    choices = mixings(plan, material)
    stage = iter(stages(progress, FOLDS * len(choices) + 2))
    examples = collect(plan, material, settings.seed, next(stage))
    folds = folds_of(examples, material, settings.seed)
    measured, stream_lines, leeway, mixed = None, [], 1.0, choices[0]
    if folds.splits:
        trials = {choice: Trial(examples, material, folds) for choice in choices}
        for (choice, trial), fold in itertools.product(trials.items(), range(len(folds.splits))):
            trained = fit(plan, trial.known(fold), material, settings, next(stage), choice)
            trial.test(fold, trained.model)
        mixed = max(choices, key=lambda choice: trials[choice].merit() + CLEAR_WIN * choice)
        trial = trials[mixed]
        measured = folds.accuracy(np.concatenate(trial.guesses), "takes")
        plan = replace(plan, sure=max(plan.sure, trial.sureness()))
        leeway = trial.leeway(settings.false_alarms)
        stream_lines = summary.listening(trial.hits(trial.runs, plan.sure), material.rate_hz)
    accuracy = measured.share if measured else None
    trained = fit(plan, examples, material, settings, next(stage), mixed, accuracy, leeway)
    lines = {"Takes": summary.takes(material), "Events": summary.cutting(plan) + stream_lines}
    facts = {heading: "\n".join(text) for heading, text in lines.items()}
    notes = summary.notes(material) + list(folds.caveats if measured else ())
    return replace(trained, measured=measured, facts=facts, notes=notes, unused_columns=[])


def check(settings: Settings) -> None:
    if settings.window is not None or settings.hop is not None or settings.smooth != 1:
        raise TinybayesError(
            "--events finds each event's length: leave out --window, --hop and --smooth"
        )
    if settings.anomaly:
        raise TinybayesError("give either --events or --anomaly")
    if settings.column_kinds or settings.edges or settings.em:
        raise TinybayesError("--column-kind, --edges and --em do not apply to events")
    check_rate(settings.rate_hz)
