"""The default model: count tables whose cells are the outcomes of a few tests."""

from functools import partial
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.model.blueprint import Blueprint
from tinybayes.model.cells import encode
from tinybayes.progress import Progress, unseen
from tinybayes.settings import Settings
from tinybayes.train.fit import Fit
from tinybayes.train.grouped import spare
from tinybayes.train.grouped.chosen import Coded, Examples, Structure, keep_tested
from tinybayes.train.grouped.inputs import Spread
from tinybayes.train.grouped.search import ROUGH, THOROUGH
from tinybayes.train.grouped.shape import BITS, FULL, ample_bytes, choose_shape, sizes
from tinybayes.train.sampling import sample

# A few kilobytes learn no more from more rows than this. Wide rows are cut further, for memory.
MOST_ROWS, MOST_VALUES = 100_000, 8_000_000
# Each penalty to try, and the one whose values it starts from.
PENALTIES = {4.0: None, 0.8: 4.0, 0.15: 0.8, 20.0: 4.0, 100.0: 20.0}
# The search runs under a moderate penalty: at either extreme it finds worse tests.
SEARCH_PENALTIES = 1.0, 32.0
ROOMY_UNIT = 0.1  # nats
# The folds together search for this share of a model's tables, and each for at least so many.
TRIED, FEWEST_TRIED = 0.75, 16
# Steps of fitting: from a search's rough values, from another penalty's, and for the final model.
FIRST_STEPS, FURTHER_STEPS, FINAL_STEPS = 8, 5, 32


class Recipe(NamedTuple):
    """What held-out rows decide about a grouped model."""

    size: int = FULL
    # How firmly the values are held to the smoothed counts. Noisy labels need more.
    penalty: float = 4.0
    # What calibration will multiply the scores by.
    sharpness: float = 1.0
    # The share of held-out rows that it got wrong.
    error: float = 0.0


class Trials:
    """Small searches on the folds of some rows."""

    def __init__(self, rows: Dataset, settings: Settings, folds: int) -> None:
        self.settings, self.folds = settings, folds
        self.coded = Coded.of(rows, settings)
        self.shapes = {
            size: choose_shape(rows, self.coded.inputs, settings, size)
            for size in sizes(len(rows), settings.budget)
        }
        self.random = np.random.default_rng(settings.seed)

    def scores(self, known: np.ndarray, held_out: np.ndarray) -> dict[Recipe, np.ndarray]:
        """The scores that each recipe gives the rows `held_out`. One search serves every penalty.

        They stand for a model of all the rows, so the penalty is scaled to theirs.
        """
        examples = Examples(self.coded.take(known), self.random)
        codes = self.coded.codes.take(held_out, axis=1)
        share = len(known) / len(self.coded.labels)
        scores = {}
        for size, whole in self.shapes.items():
            count = min(whole.tables, max(FEWEST_TRIED, round(TRIED * whole.tables / self.folds)))
            structure = Structure(examples, whole._replace(tables=count), ROUGH, Recipe().penalty)
            cells = structure.locate(codes)
            counts = structure.tables.log_counts(self.settings.alpha)
            fitted: dict[float | None, np.ndarray] = {None: structure.rough_values}
            for penalty, start in PENALTIES.items():
                values, steps = fitted[start], FURTHER_STEPS if start else FIRST_STEPS
                fitted[penalty] = structure.tables.correct(values, counts, share * penalty, steps)
                scores[Recipe(size, penalty)] = structure.scores(fitted[penalty], cells)
        return scores


def fit(
    dataset: Dataset,
    settings: Settings,
    progress: Progress = unseen,
    recipe: Recipe | None = None,
    trials: Trials | None = None,
) -> Fit:
    """`trials` are those that chose the recipe, if they were run on these very rows."""
    size, penalty, sharpness, error = recipe or Recipe()
    width = len(dataset.columns) + 4 * len(dataset.classes)
    rows = sample(dataset, min(MOST_ROWS, MOST_VALUES // width), settings.seed)
    if trials and len(rows) == len(trials.coded.labels):
        coded = trials.coded
    else:
        coded = Coded.of(rows, settings)
    shape = choose_shape(rows, coded.inputs, settings, size)
    examples = Examples(coded, np.random.default_rng([settings.seed, *shape]), error)
    moderate = float(np.clip(penalty, *SEARCH_PENALTIES))
    structure = Structure(examples, shape, THOROUGH, moderate, progress)
    counts = structure.tables.log_counts(settings.alpha)
    values = structure.tables.correct(structure.rough_values, counts, penalty, FINAL_STEPS)
    whole, unit = structure.tables.quantize(values, counts, penalty, BITS, ROOMY_UNIT / sharpness)
    cells = np.zeros((shape.tables << shape.depth, len(rows.classes)), np.int32)
    cells[:, examples.live] = whole.reshape(len(cells), -1)
    inputs, tests = keep_tested(coded.inputs, structure.tests)
    if settings.events:  # The unknown flag and taught classes use the untested features too.
        untested = sorted({*range(len(rows.columns))} - {spec.column for spec in inputs})
        inputs += [Spread.of(dataset.values[:, j]).grid(j) for j in untested]
    blueprint = Blueprint(
        label=rows.label,
        columns=rows.columns,
        classes=rows.classes,
        inputs=inputs,
        tests=tests,
        values=cells,
        bits=BITS,
        bias=examples.bias / unit,
        nats_per_unit=unit,
        spare_classes=settings.spare_classes,
        meta={"kind": "grouped"},
    )
    return Fit(
        blueprint,
        lambda new: structure.scores(
            values, structure.locate(encode(coded.inputs, new.values).codes)
        ),
        f"grouped: {shape.tables} tables of {shape.depth} tests, {BITS} bits per value",
        ample_bytes(len(rows.columns), len(rows.classes)),
        add_spare_tables=partial(spare.add_tables, blueprint),
    )
