"""Fits a model to windows: chooses features, trains on them, and keeps those that it uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tinybayes.dataset import Column, Dataset
from tinybayes.errors import BudgetError, TinybayesError
from tinybayes.model.blueprint import Blueprint
from tinybayes.progress import Progress
from tinybayes.settings import Settings
from tinybayes.signal.plan import Feature, Layout
from tinybayes.train import trainer as training
from tinybayes.train.fit import Fit
from tinybayes.train.kept import reserved_bytes
from tinybayes.train.signal import spare as spares
from tinybayes.train.signal.discriminants import blend_count, fit_blends, widened
from tinybayes.train.signal.examples import Examples
from tinybayes.train.signal.selection import choose_features
from tinybayes.train.signal.spectra import class_spectra
from tinybayes.train.signal.trials import features_worth_offering
from tinybayes.train.trainer import Trained
from ubayes.signal import features as op

MOST_FEATURES = 24
BYTES_PER_FEATURE = 64  # Of the budget, for a feature to be worth choosing.
MOST_BLENDED = {False: 32, True: 64}  # By whether the samples are sound
BLENDS_SHARE = 0.25  # Of the budget
ALARM = Feature(op.SUSPECT, 0, 0)


def narrow(rows: Dataset, kept: Sequence[int]) -> Dataset:
    return replace(rows, columns=tuple(rows.columns[j] for j in kept), values=rows.values[:, kept])


@dataclass(frozen=True)
class WindowFitter:
    examples: Examples
    channels: tuple[Column, ...]
    settings: Settings
    blended: bool  # Whether the tables read blends of many features, or a few as they are
    accuracy: float | None  # As validated, for the model to carry.
    progress: Progress

    def fit(self) -> tuple[Trained, Layout]:
        """A model, and the examples' layout with only the features that it takes."""
        rows, settings = self.examples.rows, self.settings
        offered = features_worth_offering(self.examples, settings.seed)
        spare = spares.features_for(self.examples.layout, rows)
        count, tables = spares.share_of_budget(len(spare), settings, len(rows.classes))
        try:
            return self.fit_on(
                self.draft(offered, spare[:count], settings.budget), spare[:count], tables
            )
        except BudgetError:
            return self.fit_on(self.draft(offered, [], 0), [], 0)

    def draft(self, offered: Sequence[Feature], spare: list[Feature], budget: int) -> Layout:
        """The features that the model may read."""
        examples, layout = self.examples, self.examples.layout
        if self.blended:
            each = len(Feature._fields) + 1 + blend_count(len(examples.rows.classes))
            most = min(int(budget * BLENDS_SHARE) // each, MOST_BLENDED[layout.framing.is_sound])
        else:
            most = min(budget // BYTES_PER_FEATURE, MOST_FEATURES)
        chosen = choose_features(examples, offered, spare, max(1, most))
        if not chosen:
            raise TinybayesError("every window looks the same: no channel varies")
        alarm = [] if layout.framing.is_sound else [ALARM]
        draft = replace(layout, features=tuple(sorted({*chosen, *spare, *alarm})))
        if not self.blended:
            return draft
        values = examples.rows.values[:, layout.columns_of(draft.features)]
        values[:, [feature not in chosen for feature in draft.features]] = 0
        return replace(draft, blends=fit_blends(values, examples.rows.labels))

    def fit_on(self, draft: Layout, spare: list[Feature], tables: int) -> tuple[Trained, Layout]:
        rows = self.examples.rows_for(draft, self.channels)
        if draft.blends:
            shown = list(range(len(draft.features), draft.width))
        else:
            shown = draft.columns_of([feature for feature in draft.features if feature != ALARM])
        layout = draft

        def amend(fit: Fit, _: Dataset) -> Dataset:
            nonlocal layout
            blueprint = fit.blueprint
            blueprint.inputs = [
                replace(spec, column=shown[spec.column]) for spec in blueprint.inputs
            ]
            watched = draft.columns_of(spare)
            spares.add_inputs(blueprint, [spares.input_for(rows.values, j) for j in watched])
            fit.add_spare_tables(watched, tables)
            if ALARM in draft.features:
                spares.add_inputs(blueprint, [spares.alarm_input(draft.features.index(ALARM))])
            layout = draft if draft.blends else without_unread(draft, blueprint)
            kept = self.examples.rows_for(layout, self.channels)
            blueprint.columns, blueprint.width = self.channels, layout.width
            blueprint.sections |= layout.keeping(layout.features).sections()
            names = [column.name for column in kept.columns]
            blueprint.meta |= {"integral": True, "features": names, "accuracy": self.accuracy}
            blueprint.meta["spectra"] = class_spectra(self.examples, self.channels)
            if layout.blends:  # For `explain`
                planned = kept.values[:, : len(layout.features)].astype(float)
                usual = np.array([planned.mean(axis=0), planned.std(axis=0)])
                blueprint.meta["usual"] = usual.round(1).tolist()
            return kept

        reserved = draft.keeping(draft.features).size
        reserved += spares.reserved_bytes(len(spare), tables, len(rows.classes))
        # The unknown flag watches inputs that the tables are not shown.
        narrowed, settings = narrow(rows, shown), self.settings
        if draft.blends and settings.kind == "auto":
            # Blends are made to vary alike in every class. Held-out rows cannot confirm it, as
            # the blends have seen them.
            kinds = dict.fromkeys((column.name for column in narrowed.columns), "gaussian")
            settings = replace(settings, column_kinds=kinds, variance="tied")
            narrowed = replace(narrowed, values=widened(narrowed.values, narrowed.labels))
        reserved += reserved_bytes(rows, self.settings) - reserved_bytes(narrowed, self.settings)
        trained = training.train(
            narrowed,
            settings,
            self.progress,
            validate=False,
            gap=self.examples.gap,
            reserved=reserved,
            amend=amend,
        )
        used = {channel.column for channel in Layout.of(trained.model.device).framing.channels}
        trained.unused_columns = [c.name for j, c in enumerate(self.channels) if j not in used]
        trained.description += f", on {len(layout.features)} window features"
        return trained, layout


def without_unread(layout: Layout, blueprint: Blueprint) -> Layout:
    """Drop the features that no input reads, and point the inputs at the rest."""
    read = sorted({spec.column for spec in blueprint.inputs})
    blueprint.inputs = [replace(spec, column=read.index(spec.column)) for spec in blueprint.inputs]
    return replace(layout, features=tuple(layout.features[j] for j in read))
