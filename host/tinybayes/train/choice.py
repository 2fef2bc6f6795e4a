"""Lets held-out rows choose the kind and its settings, and calibrate its confidence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import BudgetError
from tinybayes.model import Model
from tinybayes.progress import Progress, stages
from tinybayes.settings import PLAIN_KINDS, Settings
from tinybayes.train import grouped, plain, sketches
from tinybayes.train.calibration import calibrate
from tinybayes.train.fit import Fit
from tinybayes.train.grouped.shape import FULL, QUICK
from tinybayes.train.priors import prior_shares
from tinybayes.train.sampling import class_counts, prior_weights, stand_in
from tinybayes.train.splits import Folds, Splitter, trial_rows

FOLDS = 3
MOST_ROWS, ENOUGH_TESTED = 20_000, 1000
# With so many columns a fold takes seconds.
WIDE, ENOUGH_IF_WIDE = 500, 200
# With fewer rows, anything but the textbook model could win only by luck.
FEW_ROWS = 40
LIGHT_ALPHA = 0.2
# A simpler candidate wins if its mean loss is no further than this behind the best.
TIE = 0.001
# What a model four times as slow must gain.
LARGER_COST = 0.005
# Trials are noisy, so each factor of e from the usual penalty must save this share of the loss.
UNUSUAL_COST = 0.012
# Where a quick model is right about 96% of the time, its speed is worth up to a point more.
LOW_LOSS, QUICK_WORTH = 0.065, 0.015
# Folds hold fewer rows than the final fit, which flatters a simple model by this share of its loss.
FLATTERY = 0.05
# Bernoulli text learns some twenty times slower, and hardly heeds a text of a few words.
BERNOULLI_COST = 0.01


class Candidate(NamedTuple):
    kind: str
    alpha: float | None
    recipe: grouped.Recipe | None = None
    text_kind: str = "multinomial"
    # A text's words repeat each other's evidence. Raising the priors to a power keeps them a say.
    prior_power: int = 1

    def settings(self, rows: Dataset, settings: Settings) -> Settings:
        kinds = {rows.columns[j].name: self.text_kind for j in rows.texts} | {
            **settings.column_kinds
        }
        priors = settings.priors
        if self.prior_power != 1:
            shares = prior_shares(priors, rows.classes, class_counts(rows))
            priors = dict(zip(rows.classes, (shares**self.prior_power).tolist(), strict=True))
        return replace(
            settings, kind=self.kind, alpha=self.alpha, column_kinds=kinds, priors=priors
        )

    def fit(self, rows: Dataset, settings: Settings) -> Fit:
        family = grouped if self.kind == "grouped" else plain
        return family.fit(rows, self.settings(rows, settings))


@dataclass
class Choice:
    fit: Fit
    # What the model's log-probabilities were multiplied by.
    sharpness: float = 1
    # Rows' indices, and their calibrated log-probabilities from models fitted without them.
    held_out: tuple[np.ndarray, np.ndarray] | None = None
    # The share of those rows that was guessed wrong.
    error: float = 0


def choose(dataset: Dataset, settings: Settings, splitter: Splitter, progress: Progress) -> Choice:
    """Fit on all of `dataset`. A plain kind that the user named keeps its textbook odds."""
    if settings.kind in PLAIN_KINDS:
        return Choice(plain.fit(dataset, settings))
    picked = trial_rows(dataset, MOST_ROWS, settings)
    rows = stand_in(dataset, picked)
    enough = ENOUGH_TESTED if len(rows.columns) < WIDE else ENOUGH_IF_WIDE
    folds = splitter.folds(rows, FOLDS, enough)
    entrants = candidates(rows, settings)
    if not folds.splits:
        return Choice(entrants[0].fit(dataset, settings))
    contest = Contest(folds, settings)
    trying, fitting = stages(progress, 2)
    winner = contest.run(entrants, trying)
    logs, sharpness, _ = contest.results[winner]
    error = float(np.mean(logs.argmax(axis=1) != contest.tested.labels))
    if winner.recipe:
        recipe = winner.recipe._replace(sharpness=sharpness, error=error)
        fit = grouped.fit(dataset, settings, fitting, recipe, contest.trials)
    else:
        fit = winner.fit(dataset, settings)
    fit.blueprint.nats_per_unit *= sharpness
    return Choice(fit, sharpness, (picked[folds.tested], logs * sharpness), error)


def candidates(rows: Dataset, settings: Settings) -> list[Candidate]:
    """What is worth trying on these rows, the safest first."""
    alpha = settings.alpha
    if settings.kind == "grouped":
        return [Candidate("grouped", alpha)]
    light = LIGHT_ALPHA if alpha is None else alpha
    numeric = any(column.kind == "numeric" for column in rows.columns)
    counts = class_counts(rows)
    few = counts.sum() < FEW_ROWS
    if rows.texts:
        texts = [("multinomial", alpha, 1), ("bernoulli", light, 1)]
        if settings.priors == "learned" and rows.weights is None:
            texts.append(("multinomial", alpha, 3))
        return [
            Candidate("binned" if numeric else kind, smoothing, None, kind, power)
            for kind, smoothing, power in texts[: 1 if few else None]
        ]
    if numeric:
        entrants = [Candidate("gaussian", alpha), Candidate("binned", alpha)]
    else:
        entrants = [Candidate("categorical", each) for each in dict.fromkeys((alpha, light))]
    if not (few or settings.column_kinds or settings.edges) and np.count_nonzero(counts) > 1:
        entrants.append(Candidate("grouped", alpha))
    return entrants


class Result(NamedTuple):
    logs: np.ndarray  # Log-probabilities of the held-out rows.
    sharpness: float
    loss: float


class Contest:
    """Scores candidates on the same folds, each once it is calibrated."""

    def __init__(self, folds: Folds, settings: Settings) -> None:
        self.folds, self.settings = folds, settings
        self.tested = folds.rows.take(folds.tested)
        self.weights = prior_weights(self.tested, settings)
        priors = np.bincount(self.tested.labels, self.weights, len(self.tested.classes))
        logs = np.tile(np.log(priors + 1e-9), (len(self.tested), 1))
        _, self.guessing = calibrate(logs, self.tested.labels, self.weights)
        self.results: dict[Candidate, Result] = {}
        self.trials: grouped.Trials | None = None
        self.needed: list[int] = []

    def run(self, entrants: list[Candidate], progress: Progress) -> Candidate:
        """The winner among those that fit the budget. A plain kind wins a tie."""
        costs = {}
        # The grouped model goes first, to set the mark that a plain kind's sketch must reach.
        for entrant in sorted(entrants, key=lambda each: each.kind != "grouped"):
            try:
                if entrant.kind == "grouped":
                    best = min(self.try_grouped(entrant, progress), key=self.cost)
                    costs[best] = self.results[best].loss
                elif not self.trials or self.promising(entrant, min(costs.values())):
                    self.try_plain(entrant)
                    costs[entrant] = self.cost(entrant)
            except BudgetError as error:
                self.needed.append(error.needed)
        if not costs:
            raise BudgetError(min(self.needed))
        return min(costs, key=costs.__getitem__)

    def try_grouped(self, entrant: Candidate, progress: Progress) -> list[Candidate]:
        rows, splits = self.folds.rows, self.folds.splits
        labelled = rows.labels != UNLABELLED
        self.trials = trials = grouped.Trials(rows.take(labelled), self.settings, len(splits))
        place = labelled.cumsum() - 1
        parts = []
        for known, held_out in splits:
            parts.append(trials.scores(place[known[labelled[known]]], place[held_out]))
            progress(len(parts) / len(splits))
        for recipe in parts[0]:
            self.enter(entrant._replace(recipe=recipe), [part[recipe] for part in parts])
        return list(self.results)

    def promising(self, entrant: Candidate, mark: float) -> bool:
        """Whether a plain kind could win. Its sketch takes a fraction of the time of a real fit."""
        if self.settings.em:
            return True
        assert self.trials
        self.enter(
            entrant,
            sketches.scores(entrant.kind, entrant.alpha, self.trials.coded, self.folds.splits),
        )
        return self.cost(entrant) <= mark

    def try_plain(self, entrant: Candidate) -> None:
        rows, parts = self.folds.rows, []
        for known, held_out in self.folds.splits:
            model = Model(entrant.fit(rows.take(known), self.settings).blueprint.to_bytes())
            parts.append(model.predict(rows.take(held_out)).log_probabilities)
        self.enter(entrant, parts)

    def enter(self, candidate: Candidate, parts: list[np.ndarray]) -> None:
        logs = np.vstack(parts)
        self.results[candidate] = Result(logs, *calibrate(logs, self.tested.labels, self.weights))

    def cost(self, candidate: Candidate) -> float:
        loss = self.results[candidate].loss
        return loss + self.handicap(candidate, loss)

    def handicap(self, candidate: Candidate, loss: float) -> float:
        """What a candidate's size and speed add to its loss, so that the cheaper wins a tie."""
        recipe = candidate.recipe
        # Where the columns tell nothing, more rows would not help a larger model either.
        flattery = min(FLATTERY * loss, max(0, self.guessing - loss) / 2)
        if not recipe:
            return flattery - TIE + BERNOULLI_COST * (candidate.text_kind == "bernoulli")
        if recipe.size != QUICK:
            unusual = abs(np.log(recipe.penalty / grouped.Recipe().penalty))
            return TIE + UNUSUAL_COST * unusual * loss + LARGER_COST * (recipe.size - FULL)
        # Several folds each try only part of the full size, which makes that look no better.
        partial = len(self.folds.splits) > 1
        if loss < LOW_LOSS:
            return 0 if partial else -QUICK_WORTH
        return flattery * (3 if partial else 0.5)
