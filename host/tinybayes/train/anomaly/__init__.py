"""`train --anomaly`: a model of what is normal, from rows or samples that show no fault."""

from dataclasses import replace

import numpy as np

from tinybayes.data import Training
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model import Model
from tinybayes.model.faults import normal_labels
from tinybayes.progress import Progress, unseen
from tinybayes.settings import Settings
from tinybayes.signal.quantities import describe_window
from tinybayes.train import trainer
from tinybayes.train.anomaly import normal
from tinybayes.train.grouped.shape import is_integral
from tinybayes.train.signal.fitting import ALARM
from tinybayes.train.signal.spare import alarm_input
from tinybayes.train.signal.unlabelled import general_examples, take_samples
from tinybayes.train.trainer import Trained, on_one_thread
from tinybayes.wording import some
from tinybayes_board import NORMAL

FEWEST_ROWS = 8
ENOUGH_ROWS = 100


@on_one_thread
def train(data: Dataset | Training, settings: Settings, progress: Progress = unseen) -> Trained:
    """Fit a detector. If labels tell normal rows from others, only the normal ones are used."""
    if isinstance(data, Training) and not data.outline.sound:
        data = data.dataset
    outline = data if isinstance(data, Dataset) else data.outline
    check(outline, settings)
    labels, notes = choose_labels(outline.classes, settings)
    if isinstance(data, Dataset):
        data = normal_part(data, labels)
    if settings.takes_samples or outline.sound:
        examples, more = general_examples(data, settings, progress)
        rows, noun, overlap = normal_part(examples.rows, labels), "windows", examples.gap
        blueprint = normal.outline(rows, steps_of_one=True)
        if examples.layout.features[0] == ALARM:
            blueprint.inputs[0] = alarm_input(0)
        take_samples(blueprint, examples.layout, outline.columns)
        notes, window = notes + more, f"; {describe_window(examples.layout)}"
    else:
        assert isinstance(data, Dataset)
        rows, noun, overlap, window = data, "rows", 0, ""
        blueprint = normal.outline(rows)
        blueprint.meta["integral"] = is_integral(rows.values)
    if len(rows) < FEWEST_ROWS:
        raise TinybayesError(
            f"{len(rows)} {noun} are too few to show what is normal: give {FEWEST_ROWS} or more"
        )
    if normal.distinct_rows(len(rows), overlap) < ENOUGH_ROWS:
        notes.append(f"there are few {noun}, so the threshold is set wide; more would sharpen it")
    blueprint.meta["normal"] = labels
    centres, held_out = normal.fit(blueprint, rows, settings, overlap)
    progress(1)
    alarm = (
        f"from an anomaly score of 100, which about {100 * settings.false_alarms:g}% of normal "
        f"{noun} reach\nset on held-out {held_out}; --false-alarms changes it"
    )
    unused = [column.name for column in rows.columns if column.kind == "text"]
    description = f"{centres} typical {noun} of {len(blueprint.inputs)} values each{window}"
    return Trained(Model(blueprint.to_bytes()), description, unused, notes, facts={"Alarm": alarm})


def check(outline: Dataset, settings: Settings) -> None:
    if settings.kind != "auto" or settings.thresholds or settings.smooth > 1:
        raise TinybayesError("--kind, --threshold and --smooth are for classes, not for --anomaly")
    if outline.weights is not None:
        raise TinybayesError("--anomaly counts every row alike, so it takes no weights")
    one_row = replace(outline, values=np.zeros((1, len(outline.columns))), labels=np.zeros(1, int))
    trainer.check(replace(one_row, classes=(NORMAL,)), settings)


def choose_labels(classes: tuple[str, ...], settings: Settings) -> tuple[list[str], list[str]]:
    """The labels of the normal rows, and notes on the choice."""
    labels = normal_labels(classes, settings.normal) or list(classes)
    if faults := [name for name in classes if name not in labels]:
        return labels, [f"left out as not normal: {some(faults, 8)}"]
    if len(labels) > 1 and not settings.normal:
        return labels, [f"every label is taken as normal ({some(labels, 8)}); --normal picks some"]
    return labels, []


def normal_part(rows: Dataset, labels: list[str]) -> Dataset:
    """The rows with these labels, or with none. A fault that is cut out ends its recording."""
    numbers = [rows.classes.index(name) for name in labels]
    wanted = np.isin(rows.labels, [UNLABELLED, *numbers])
    if not wanted.all():
        resumes = np.cumsum(np.diff(wanted.astype(int), prepend=0) > 0)
        groups = resumes if rows.groups is None else resumes + rows.groups * (resumes[-1] + 1)
        rows = replace(rows, groups=groups).take(wanted)
    if not rows.classes:
        return replace(rows, labels=np.zeros(len(rows), int), classes=(NORMAL,))
    return replace(rows, labels=np.where(rows.labels == UNLABELLED, numbers[0], rows.labels))
